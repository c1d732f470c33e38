import json

import pytest

from wfm.checks.packages import installed


def bumped(project, old, new, **options):
    project.commit(old)
    project.write(new)
    return project.apply(uncommitted=True, **options)


def titles(report):
    return sorted(finding.title for finding in report.findings)


MANIFESTS = {
    "requirements-dev.txt": "a==A  # why\r\nb[x]>=B ; python_version < '4'\r\n",
    "pyproject.toml": '[project]\nrequires-python = ">=3"\ndependencies = ["a==A", "b[x]>=B"]\n',
    "poetry/pyproject.toml": '[tool.poetry.dependencies]\na = "^A"\nb = { version = "B" }\n',
    "package.json": '{\n  "devDependencies": {\n    "a": "^A",\n    "b": "~B"\n  }\n}\n',
    "Cargo.toml": '[dependencies]\na = { version = "A" }\n[dev-dependencies.b]\nversion = "B"\n',
    "go.mod": "module m\n\nrequire (\n\ta vA\n\tb vB // indirect\n)\n",
}


@pytest.mark.parametrize("path", MANIFESTS)
def test_each_pin_is_a_finding_that_lands_alone(project, path):
    def manifest(a, b):
        return {path: MANIFESTS[path].replace("A", a).replace("B", b)}

    report = bumped(project, manifest("1.0", "3.0.1"), manifest("2.0", "4.0"), ids=["bump-b"])
    v = "v" * (path == "go.mod")
    assert titles(report) == [f"bump a from {v}1.0 to {v}2.0", f"bump b from {v}3.0.1 to {v}4.0"]
    assert report.commits[0].subject.endswith(f"bump b from {v}3.0.1 to {v}4.0")
    assert project.show(report.branch, path).decode() == manifest("1.0", "4.0")[path]


def test_a_fixers_bumps_are_split_and_its_other_edits_kept(project):
    project.commit({"requirements.txt": "a==1\nb==1\n"})
    report = project.apply(fixer="printf 'a==2\\nb==2\\nc==1\\n' | tee requirements.txt")
    assert titles(report)[:2] == ["bump a from 1 to 2", "bump b from 1 to 2"]
    assert project.show(report.branch, "requirements.txt") == b"a==2\nb==2\nc==1\n"


def crates(shared="1", **versions):
    """`a` and `b` both depend on `shared`."""
    needs = dict.fromkeys("ab", 'dependencies = [\n "shared",\n]\n')
    entries = (
        f'[[package]]\nname = "{name}"\nversion = "{version}"\n{needs.get(name, "")}'
        for name, version in {**versions, "shared": shared}.items()
    )
    pins = "".join(f'{name} = "{version}"\n' for name, version in versions.items())
    return {"Cargo.toml": f"[dependencies]\n{pins}", "Cargo.lock": "\n".join(entries)}


def test_bumps_that_share_a_locked_change_land_together(project):
    old, new = crates(a="1", b="1", c="1"), crates("2", a="2", b="2", c="2")
    report = bumped(project, old, new, ids=["bump-c"])
    assert titles(report) == ["bump a, b", "bump c from 1 to 2"]
    assert {path: project.show(report.branch, path).decode() for path in old} == crates(
        a="1", b="1", c="2"
    )


def test_a_lock_file_that_cannot_be_split_keeps_all_its_bumps_together(project):
    def files(version):
        wanted = json.dumps({"dependencies": dict.fromkeys("ab", version)}, indent=2)
        return {"web/package.json": wanted, "yarn.lock": f"a@{version}:\n\n\nb@{version}:\n"}

    report = bumped(project, files("1"), files("2"))
    assert titles(report) == ["bump a, b"]
    assert project.git("diff", report.branch) == ""


def test_a_bump_that_leaves_its_lock_file_behind_does_not_land(project):
    report = bumped(project, crates(a="1.5"), {"Cargo.toml": crates(a="2")["Cargo.toml"]})
    assert (report.branch, report.findings[0].status) == (None, "manual")
    assert "Cargo.lock would still have the old version" in report.findings[0].reason


@pytest.mark.parametrize(
    ("old", "new", "version", "is_tested"),
    [
        ("==1.0", "==1.2", "1.2.0", True),
        ("==1.0", "==1.2", "1.2.5", False),
        ("==1.2rc1", "==1.2", "1.2rc1", False),
        (">=1.0", ">=1.2", "1.10", True),
        (">=1.0", ">=1.2", "1.1", False),
        (">=1,<2", ">=1,<3", "1.9", False),
        (">=1,<2", ">=1,<3", "2.1", True),
        ("~=1.0", "~=1.4", "2.0", False),
    ],
)
def test_only_the_newly_allowed_version_tests_a_bump(tmp_path, old, new, version, is_tested):
    (tmp_path / f"My_Lib-{version}.dist-info").mkdir()
    asked = installed.wanted("requirements.txt", *(f"my-lib{s}\n".encode() for s in (old, new)))
    assert any(installed.present(asked, tmp_path, lambda: [tmp_path])) == is_tested


def test_each_tree_is_set_up_afresh_and_a_cached_one_not_at_all(project, tmp_path):
    project.commit({"requirements.txt": "a==1\nb==1\n", ".gitignore": "got\n"})
    project.write({"requirements.txt": "a==2\nb==2\n"})
    setup = f"echo >> {tmp_path}/set-ups; cat requirements.txt >> got"
    options = {"setup": setup, "verify": "cmp got requirements.txt && ! grep a==2 got"}

    def implement():
        (tmp_path / "set-ups").write_text("")
        report = project.implement(uncommitted=True, **options)
        assert [finding.id for finding in report.having("failed")] == ["bump-a"]
        return len((tmp_path / "set-ups").read_text()), report.verify_runs

    first, _ = implement()
    again, runs = implement()
    assert again <= runs + 1 < first
