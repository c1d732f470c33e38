"""`implement` on semver 3.2.2 with the real ruff and its tests."""

import json

from helpers.projects import SEMVER_SCAN, SEMVER_TESTS, published_project


def test_exactly_the_three_culprits_are_rolled_back_within_four_suites(tmp_path):
    semver = published_project("semver", "3.2.2", tmp_path)
    findings = semver.report(semver.run(*SEMVER_SCAN.split()).stdout)
    before = semver.snapshot()

    gate = f"echo >> {tmp_path}/runs; {SEMVER_TESTS}"
    done = semver.wfm("implement", findings, "--verify", gate, "--yes", "--json")

    report = json.loads(done.stdout)
    assert (done.returncode, report["verified"]) == (0, True)
    failed = [f for f in report["findings"] if f["status"] == "failed"]
    assert sorted((f["category"], f["file_path"], f["line_start"]) for f in failed) == [
        ("RUF023", "src/semver/version.py", 114),
        ("T201", "src/semver/cli.py", 172),
        ("T201", "src/semver/cli.py", 176),
    ]
    assert report["verify_runs"] == len((tmp_path / "runs").read_text())
    assert 0 < report["tests_run"] <= 4 * report["suite_size"] <= 4 * 693
    assert semver.snapshot() == before
    semver.git("checkout", "-q", report["branch"])
    assert b"692 passed" in semver.run("sh", "-c", f"PYTHONPATH=src {SEMVER_TESTS}").stdout
