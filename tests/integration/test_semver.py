"""The wheel, installed outside the checkout, on semver 3.2.2 with the real ruff and its tests."""

import json
import sys

from helpers.projects import CHECKOUT, SEMVER_SCAN, SEMVER_TESTS, online, published_project


def test_exactly_the_three_culprits_are_rolled_back_within_four_suites(tmp_path):
    online(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, CHECKOUT)
    online(sys.executable, "-m", "venv", tmp_path / "installed")
    online(tmp_path / "installed/bin/pip", "install", *tmp_path.glob("*.whl"))
    semver = published_project("semver", "3.2.2", tmp_path)
    findings = semver.report(semver.run(*SEMVER_SCAN.split()).stdout)
    before = semver.snapshot()

    gate = f"echo >> {tmp_path}/runs; {SEMVER_TESTS}"
    command = (tmp_path / "installed/bin/wfm", "implement", findings, "--verify", gate)
    done = semver.run(*command, "--yes", "--json")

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
    assert semver.run(tmp_path / "installed/bin/wfm", "init").returncode == 0, "templates must ship"
    semver.git("checkout", "-q", report["branch"])
    assert b"692 passed" in semver.run("sh", "-c", f"PYTHONPATH=src {SEMVER_TESTS}").stdout
