"""Placeholders and remarks are manual, and real code is not."""

from helpers.projects import by_id, statuses

PYTHON = ("py", "import os\n\n\ndef f(x, log):\n    {}\n    return x\n")
SCRIPT = ("ts", "import os from 'os';\n\nfunction f(x, log) {{\n  {}\n}}\n")
GO = ("go", 'package a\n\nimport "os"\n\nfunc f(x int, log func(int)) {{\n\t{}\n}}\n')
RUST = ("rs", "fn f(x: u8, log: fn(u8)) {{\n    {}\n}}\n")
JAVA = ("java", "class A {{ void f(int x) {{\n    {}\n}} }}\n")
SHELL, YAML, SAMPLE = ("sh", "{}\n"), ("yml", "a:\n  {}\n"), ("env.example", "{}\n")

MARKERS = ["REMOVE", "DELETE_LINE", "<remove>", "[REDACTED]", "N/A", "n.a.", "NO_CHANGE", " ", "\n"]
CALLS = [
    *((language, "log(x)") for language in (PYTHON, GO)),
    *((language, "log(x);") for language in (SCRIPT, RUST, JAVA)),
    (SHELL, "rm $x"),
    (YAML, "b: 1"),
]
NOT_CODE = [
    *((language, old, marker) for language, old in CALLS for marker in MARKERS),
    *(
        (PYTHON, "log(x)", remark)
        for remark in (
            *("delete_this_line", "(none)", "self-explanatory", "not applicable", "OBSOLETE"),
            *("log(x) or logger.info(x)", "log(x, **other_args)", "None  # remove this line"),
            *("pass  # TODO: implement proper validation", "# ... existing code ...", "x.y"),
            "log(shlex.quote(x))",
        )
    ),
    (PYTHON, "log(x)\n    x += 1", "# keep earlier checks\n    x += 1"),
    (PYTHON, "key = 'abc'", "key = YOUR_API_KEY_HERE"),
    (PYTHON, "key = 'abc'", "key = 'your-api-key-here'"),
    (PYTHON, "key = 'abc'", "key = '[REDACTED]'"),
    (PYTHON, "key = 'abc'", "key = '<api key>'"),
    (PYTHON, "key = 'abc'", "key = NEW_SECRET"),
    (SCRIPT, "log(x);", "log(x, ...otherArgs);"),
    (SCRIPT, "log(x);", "obsolete;"),
    (GO, "log(x)", "log(someValue)"),
    (RUST, "log(x);", "log(some_value);"),
    (JAVA, 'key = "abc";', 'key = "YOUR_API_KEY";'),
    (SHELL, "TOKEN=abc", "TOKEN=<your-token>"),
    (YAML, "password: abc", "password: CHANGE_ME"),
]
CODE = [
    *(
        (PYTHON, "log(x)", code)
        for code in (
            *("", "pass", "pass  # Errors are expected.", "log(x)  # TODO: use logging"),
            *("log(len(x), level=os.sep)", "log([y for y in x], lambda z, *a, k=1: z)"),
            *("with open(x) as file:\n    log(file.name)", "import re\nlog(re.escape(x))"),
            *("try:\n    log(x)\nexcept OSError as error:\n    log(f'{error} {__name__}')",),
            *("a, (b, *c) = x\nlog(a, b, c)", "if (n := len(x)):\n    log(n)", "x.remove(1)"),
            *("log('Enter your name here')", "log(x.replace(os.sep, '[REDACTED]'))", "del x"),
        )
    ),
    (PYTHON, "key = x", "key = '[REDACTED]'"),
    (PYTHON, "key = 'abc'", "key = os.environ['API_KEY']"),
    (SCRIPT, "log(x);", "const { a, b: c } = x;\nsetTimeout(y => log(a, c, y, new Map()), 1);"),
    (SCRIPT, "log(x);", "for (const y of x) log({ key: y }, process.env.API_KEY, elsewhere);"),
    (SCRIPT, "log(x);", "try { log(x); } catch (error) { console.error(error as Error); }"),
    (GO, "log(x)", "for i, v := range os.Args {\n\tlog(max(i, len(v), T{Key: elsewhere}.Key))\n}"),
    (RUST, "log(x);", "if let Some(y) = std::env::args().find(|a| a.is_empty()) { drop(y); }"),
    (RUST, "log(x);", 'match x { n if n > 1 => println!("{n}"), other => log(other) }'),
    (JAVA, "log(x);", "remove();"),
    (SHELL, "POST", "DELETE"),
    (SAMPLE, "API_KEY=abc", "API_KEY=your-api-key-here"),
]


def outcome(project, cases):
    files = {"other.js": "var elsewhere;\n", "other.go": "package a\n\nvar elsewhere = 1\n"}
    findings = []
    for n, ((suffix, template), old, new) in enumerate(cases):
        files[path := f"f{n}.{suffix}"] = template.format(old)
        fix = {"current_code": old, "suggested_fix": new}
        findings.append({"id": f"F{n}", "title": "t", "file": path} | fix)
    project.commit(files)
    report = project.apply(findings, dry_run=True)
    return {(case[0][0], case[2]): by_id(report, f"F{n}").status for n, case in enumerate(cases)}


def test_placeholders_and_remarks_are_manual(project):
    assert [case for case, status in outcome(project, NOT_CODE).items() if status != "manual"] == []


def test_real_code_is_applied(project):
    assert [case for case, status in outcome(project, CODE).items() if status != "resolved"] == []


def test_a_name_may_come_from_another_fix_which_must_then_land(project):
    project.commit({"a.py": "import os\n\nos.system(os.sep)\n"})
    common = {"file": "a.py", "title": "t"}
    use = {"id": "use", "current_code": "(os.sep)", "suggested_fix": "(shlex.quote(os.sep))"}
    imports = {"id": "import", "current_code": "import os", "suggested_fix": "import os, shlex"}
    audit = [common | use, common | imports]
    assert set(statuses(project.apply(audit, dry_run=True)).values()) == {"resolved"}
    alone = project.apply(audit, dry_run=True, ids="use")
    assert by_id(alone, "use").reason == "its blocker import did not land"


def test_ambiguous_indentation_is_manual(project):
    project.commit({"a.py": "def f(n):\n    if n:\n        print(n)\n    return n\n"})
    fix = {"current_code": "return n", "suggested_fix": "        return int(n)"}
    report = project.apply([{"id": "A", "title": "t", "file": "a.py"} | fix], dry_run=True)
    assert statuses(report) == {"A": "manual"}
