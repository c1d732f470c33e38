import pytest

from wfm.findings.suggestions import is_advice

CODE = "f = open(path)"


@pytest.mark.parametrize(
    "suggestion",
    [
        "Use a context manager.",
        "use with open(path) as f",
        "Replace `open(path)` with `Path(path).open()`",
        "The handle leaks; close it when done",
        "with open(path) as f:\n    ...",
        "with open(path) as f:\n    # rest of the function",
        "# TODO: close the file",
        "Like so:\n```python\nwith open(path) as f:\n```",
        "f = open(path, encoding='utf-8') instead",
        "Remove",
        "Close it",
        "needs proper error handling",
        "N/A",
        "使用 with 语句打开文件",
        "Utilisez un gestionnaire de contexte",
        "1. Open lazily\n2. Close early",
        "context manager",
        "close file handle in finally block",
        "return early if user is missing",
        "escape user_input before calling run()",
        "Set timeout=30 on requests.get()",
        "Raise ValueError if s is empty",
        "Log and re-raise",
        "not needed",
        "Unused",
        "None",
        "Before: open(path)\nAfter: Path(path).open()",
        "- f = open(path)\n+ f = path.open()",
        "open(path) → path.open()",
        "f = open(path, ...)",
    ],
)
def test_advice_is_recognised(suggestion):
    assert is_advice(suggestion, CODE, "app.py")


@pytest.mark.parametrize(
    "suggestion",
    [
        "",
        "f = open(path, encoding='utf-8')",
        "with open(path) as f:\n    data = f.read()  # Use the whole file here.",
        'raise ValueError("You should use the other one instead.")',
        "message = '使用语句'",
        "return a if b else c",
        "import os",
        "pass",
        "update = compute(path)",
        "check(path)",
        "for it in items:\n    print(it)",
        "return this.value",
        "from pathlib import Path",
        '"""Use the file.\n\nIt should be closed.\n"""\nf = open(path)',
        "call = f(x) (",
        "def f(x: tuple[int, ...]):",
        "unchanged = compare(a, b)",
        "to = from_ + 1",
        "f = open(path)  # left unchanged on purpose",
        "await self.close()",
        "y = next(it, None)",
        "update: bool = f()",
    ],
)
def test_code_is_recognised(suggestion):
    assert not is_advice(suggestion, CODE, "app.py")


@pytest.mark.parametrize(
    ("path", "current", "code", "advice"),
    [
        ("A.java", "read();", "String name = reader.readLine();", "Replace with: x = read();"),
        (
            "a.js",
            "f(s);",
            "return `could not open the ${y} file`;",
            "Wrap in try { f(s) } catch {}",
        ),
        ("a.ts", "f(s);", "foo.call(this, a as B);", "check s is defined first"),
        ("a.rs", "use std::io;", "use std::fs::File;", "use a BufReader"),
        ("a.rs", "fn f(p: &P)", "pub async fn f<'a, D: Db>(p: &'a mut D)", "make p generic"),
        ("a.go", "f.Close()", "defer f.Close()", "Handle the error"),
        ("a.go", "Timeout int", "Timeout time.Duration", "Should be a duration"),
        ("a.c", "int n;", "#include <stdio.h>\nstatic unsigned long n;", "initialize n"),
        ("a.sh", "rm -rf $DIR", 'rm -rf "$DIR"', "Quote $DIR"),
        ("a.sql", "SELECT * FROM users", "SELECT id FROM users", "List the columns"),
        ("a.py", "Foo == None", "Foo is None", "Compare with is"),
        ("a.py", "len(a) > 0", "items", "Simplify"),
        ("a.py", "print(x)", 'print("a → b (...)")', "print(x) → log(x)"),
        ("a.yml", "name: old", "name: Run the tests", "Give the step a name"),
        ("a.txt", "old value", "new text", "Typo: `old` -> `new`"),
    ],
)
def test_other_languages(path, current, code, advice):
    assert (is_advice(code, current, path), is_advice(advice, current, path)) == (False, True)


def test_in_a_document_a_reworded_sentence_is_a_fix_and_a_remark_is_not():
    sentence = "The tool reads teh file and prints it."
    assert not is_advice("The tool reads the file and prints it.", sentence, "README.md")
    assert is_advice("Fix the typo in this sentence.", sentence, "README.md")
    assert is_advice("There is a spelling mistake that should go.", sentence, "README.md")


def test_a_comment_may_replace_a_comment():
    assert not is_advice("# Reads JSON or YAML.", "# Reads JSON.", "app.py")
    assert is_advice("Mention YAML in the comment", "# Reads JSON.", "app.py")
