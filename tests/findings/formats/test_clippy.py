"""Against the real clippy and cargo."""

import pytest

from helpers.projects import require, tick

SOURCE = """\
pub fn width() -> usize {\r
    let text = "é😀"; return text.len();\r
}\r
\r
pub fn nothing(text: &str) -> bool {\r
    text.len() == 0\r
}\r
\r
#[test]\r
fn counts_bytes() {\r
    assert_eq!(width(), 6);\r
}\r
"""
FIXED = SOURCE.replace("return text.len();", "text.len()").replace(".len() == 0", ".is_empty()")
CLIPPY = "cargo clippy --offline --all-targets --message-format json"


@pytest.fixture
def crate(project):
    require("cargo-clippy")
    manifest = '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n'
    project.commit(
        {"Cargo.toml": manifest, "src/lib.rs": SOURCE, ".gitignore": "target\nCargo.lock\n"}
    )
    return project


def test_a_cargo_project_is_scanned_and_verified_without_configuration(crate):
    before = crate.snapshot()
    bad = {
        "id": "bad",
        "file": "src/lib.rs",
        "title": "Shorter",
        "current_code": "6);",
        "suggested_fix": "2);",
    }
    report = crate.implement([bad], scan=CLIPPY, verify=())
    assert report.verified
    assert [f.status for f in report.findings] == ["failed", "resolved", "resolved"]
    assert "`cargo test` failed" in report.findings[0].reason
    assert crate.show(report.branch, "src/lib.rs") == FIXED.encode()
    assert crate.snapshot() == before


def test_the_lines_that_a_report_quotes_are_found_after_they_move(crate):
    scanned = crate.report(crate.run(*CLIPPY.split()).stdout)
    tick()
    crate.commit({"src/lib.rs": "// A header.\r\n" + SOURCE})
    assert (
        crate.show(crate.apply(scanned).branch, "src/lib.rs") == f"// A header.\r\n{FIXED}".encode()
    )
