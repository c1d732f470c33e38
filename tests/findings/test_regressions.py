"""No fix leaves an error that the scanner did not report before."""

from helpers.projects import by_id, require, statuses

RUFF = "ruff check --isolated --no-cache --output-format json --select"

# Reports each line that says `error`, and offers to count a number up.
SCANNER = """import json, pathlib
found = []
for path in sorted(pathlib.Path().glob("*.txt")):
    for line in path.read_text().splitlines():
        entry = {"file": str(path), "title": line, "line": 1}
        if line.isdigit():
            new = "error" if line == "3" else str(int(line) + 1)
            found.append(entry | {"current_code": line, "suggested_fix": new})
        elif line.startswith("error"):
            fix = {"current_code": line, "suggested_fix": "fine"} if "fixable" in line else {}
            found.append(entry | {"severity": "error"} | fix)
if all(pathlib.Path(name).exists() for name in ("a.cfg", "b.cfg")):
    if pathlib.Path("a.cfg").read_text() == pathlib.Path("b.cfg").read_text():
        found.append({"file": "c.cfg", "title": "twice", "severity": "error"})
print(json.dumps(found))"""


def fix(id, path, old, new):
    return {"id": id, "title": id, "file": path, "current_code": old, "suggested_fix": new}


def test_fixes_that_leave_a_name_undefined_fail_and_the_rest_land(project):
    source = "import os\n\n\ndef f():\n    return os.sep, u'a'\n"
    project.commit({"a.py": source, "b.py": source})
    audit = [fix(name, f"{name}.py", "import os", "import os.path as _") for name in "ab"]
    report = project.apply(audit, scan=f"{RUFF} F821,UP025")
    for name in "ab":
        assert project.show(report.branch, f"{name}.py").decode() == source.replace("u'", "'")
        assert by_id(report, name).reason == (
            f"it makes the scanner report F821 in {name}.py: Undefined name `os`"
        )
    assert sorted(statuses(report).values()) == ["failed", "failed", "resolved", "resolved"]


def test_of_two_fixes_that_make_an_error_the_later_is_deferred(project):
    project.commit({"scan.py": SCANNER, "a.cfg": "k=1\n", "b.cfg": "k=2\n", "c.cfg": "k=3\n"})
    audit = [fix(n, f"{n}.cfg", f"k={old}", "k=0") for n, old in zip("abc", "123", strict=True)]
    report = project.apply(audit, scan="python scan.py", dry_run=True)
    assert statuses(report) == {"a": "resolved", "b": "skipped", "c": "resolved"}
    assert by_id(report, "b").reason.startswith("together with other fixes, it makes the scanner")


def test_the_last_pass_is_scanned_too(project):
    project.commit({"scan.py": SCANNER, "n.txt": "0\n"})
    report = project.apply(scan="python scan.py")
    assert project.show(report.branch, "n.txt") == b"3\n"
    assert [finding.status for finding in report.findings] == [*["resolved"] * 3, "failed"]


def test_a_new_error_is_allowed_only_if_a_later_pass_fixes_it(project):
    project.commit({"scan.py": SCANNER, "a.txt": "old\n"})
    audit = [fix("A", "a.txt", "old", "error fixable")]
    report = project.apply(audit, scan="python scan.py")
    assert project.show(report.branch, "a.txt") == b"fine\n"
    assert statuses(project.apply(audit, scan="python scan.py", ids="A")) == {"A": "failed"}


def test_existing_or_hidden_errors_blame_no_fix(project):
    project.commit({"a.py": "print(missing\n", "b.py": "print(absent, u'b')\n"})
    audit = [fix("A", "a.py", "print(missing", "print(missing)")]
    report = project.apply(audit, scan=f"{RUFF} F821,UP025")
    assert project.show(report.branch, "a.py") == b"print(missing)\n"
    assert project.show(report.branch, "b.py") == b"print(absent, 'b')\n"


def test_a_new_remark_on_style_lands_with_a_warning(project):
    project.commit({"a.py": f"def {'f' * 80}():\n    pass\n"})
    report = project.apply(scan=f"{RUFF} ANN201,E501")
    assert b"-> None" in project.show(report.branch, "a.py")
    assert report.warnings == ["the fixes leave 1 new finding: E501 (1)"]


def test_an_error_that_a_fix_only_rewords_is_not_new(project):
    project.commit({"scan.py": SCANNER, "a.txt": "error one\n"})
    report = project.apply([fix("A", "a.txt", "error one", "error two")], scan="python scan.py")
    assert statuses(report)["A"] == "resolved"


def test_an_error_that_rustc_reports_in_another_file_is_traced_to_its_fix(project):
    require("cargo-clippy")
    project.commit(
        {
            "Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n',
            ".gitignore": "target\nCargo.lock\n",
            "src/lib.rs": "mod size;\n\npub fn width() -> u8 {\n    return size::get();\n}\n",
            "src/size.rs": "pub fn get() -> u8 {\n    1\n}\n",
        }
    )
    audit = [fix("A", "src/size.rs", "pub fn get", "pub fn amount")]
    report = project.apply(audit, scan="cargo clippy --offline --message-format json")
    assert "E0425 in src/lib.rs" in by_id(report, "A").reason
    assert project.git("diff", "--name-only", "main", report.branch) == "src/lib.rs"


def test_an_old_error_behind_a_denied_lint_is_not_blamed_on_its_fix(project):
    require("cargo-clippy")
    project.commit(
        {
            "Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n',
            ".gitignore": "target\nCargo.lock\n",
            "src/lib.rs": "pub fn width() -> u8 {\n    return 1;\n}\n",
            "benches/old.rs": "fn main() {\n    gone();\n}\n",
        }
    )
    scan = "cargo clippy --offline --benches --message-format json -- -Dwarnings"
    report = project.apply(scan=scan)
    assert project.show(report.branch, "src/lib.rs") == b"pub fn width() -> u8 {\n    1\n}\n"


def test_an_agent_is_shown_what_its_fix_broke_and_tries_again(project, tmp_path):
    project.commit({"a.py": "x = 1\n"})
    (tmp_path / "agent.sh").write_text(
        f"prompt=$(cat); echo >> {tmp_path}/turns\n"
        'case "$prompt" in\n'
        '*"Undefined name"*) echo "x = 2" > a.py ;;\n'
        '*"would not parse"*) echo "x = y" > a.py ;;\n'
        '*) echo "x = (" > a.py ;;\n'
        "esac\n"
    )
    audit = [{"id": "A", "title": "Raise x", "file": "a.py"}]
    report = project.apply(audit, scan=f"{RUFF} F821", agent=f"cmd:sh {tmp_path}/agent.sh")
    assert project.show(report.branch, "a.py") == b"x = 2\n"
    assert (tmp_path / "turns").read_text() == "\n" * 3
