"""Dependency bumps, with the real installers and local packages."""

import hashlib
import io
import json
import sys
import tarfile
import zipfile
from pathlib import Path

import pip
import pytest

import wfm

from helpers.projects import require

VERSIONS = ("1.0.0", "2.0.0")
PIP = "python -m pip install -q --no-index --find-links wheels -r requirements.txt"


def wheel(name, version, code):
    info, data = f"{name}-{version}.dist-info", io.BytesIO()
    files = {
        f"{name}.py": code,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    with zipfile.ZipFile(data, "w") as archive:
        for path, text in {**files, f"{info}/RECORD": "".join(f"{p},,\n" for p in files)}.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return data.getvalue()


def requirements(project, **versions):
    text = ""
    for name, version in versions.items():
        file = project.root / f"wheels/{name}-{version}-py3-none-any.whl"
        digest = hashlib.sha256(file.read_bytes() if file.exists() else b"").hexdigest()
        text += f"{name}=={version} \\\n    --hash=sha256:{digest}\n"
    return text


@pytest.fixture
def python(project):
    """`bad` 2.0.0 breaks the program. The checkout has its own environment, with no packages."""
    project.write(
        {
            f"wheels/{name}-{v}-py3-none-any.whl": wheel(name, v, f"ok = {ok}\n")
            for name in ("bad", "good", "other")
            for v in VERSIONS
            for ok in [(name, v) != ("bad", "2.0.0")]
        }
    )
    project.run(sys.executable, "-m", "venv", "--without-pip", ".venv", check=True)
    site = next(project.root.glob(".venv/lib/*/site-packages"))
    (site / "pip").symlink_to(Path(pip.__file__).parent)
    project.commit(
        {
            ".gitignore": ".venv\n__pycache__\n",
            "app.py": "import bad, good, other\nassert bad.ok\n",
            "requirements.txt": requirements(project, bad="1.0.0", good="1.0.0", other="1.0.0"),
        }
    )
    return project


def outcomes(report):
    return {finding.title: (finding.status, finding.evidence) for finding in report.findings}


def test_pip_lands_the_good_bump_and_blames_the_broken_and_the_missing_one(python):
    python.write({"requirements.txt": requirements(python, bad="2.0.0", good="2.0.0", other="9")})
    before = python.snapshot()
    report = python.implement(uncommitted=True, setup=PIP, verify="python app.py", jobs=2)
    assert outcomes(report) == {
        "bump bad from 1.0.0 to 2.0.0": ("failed", None),
        "bump good from 1.0.0 to 2.0.0": ("resolved", "loaded"),
        "bump other from 1.0.0 to 9": ("failed", None),
    }
    assert report.verified
    assert "set-up failed" in report.having("failed")[1].reason
    expected = requirements(python, bad="1.0.0", good="2.0.0", other="1.0.0")
    assert python.show(report.branch, "requirements.txt").decode() == expected
    assert python.snapshot() == before


def test_a_bump_that_nothing_installs_is_not_verified(python):
    python.run("sh", "-c", f".venv/bin/{PIP}", check=True)
    python.write(
        {"requirements.txt": requirements(python, bad="2.0.0", good="1.0.0", other="1.0.0")}
    )
    report = python.implement(uncommitted=True, verify="python app.py")
    assert (report.verified, report.findings[0].evidence) == (False, "untested")


def test_prove_runs_the_old_tree_with_the_old_packages(python):
    python.write(
        {"requirements.txt": requirements(python, bad="2.0.0", good="1.0.0", other="1.0.0")}
    )
    proof = wfm.prove(verify="python app.py", setup=PIP, cwd=python.root)
    assert not proof.proved
    assert [culprit.path for culprit in proof.culprits] == ["requirements.txt"]


def tarball(name, version):
    files = {
        "package.json": json.dumps({"name": name, "version": version}),
        "index.js": f"exports.ok = {json.dumps((name, version) != ('bad', '2.0.0'))};",
    }
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for path, text in files.items():
            (member := tarfile.TarInfo(f"package/{path}")).size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


def test_npm_lands_a_bump_with_its_part_of_the_lock_file(project):
    require("npm")

    def ask_for(**versions):
        wanted = {name: f"file:packs/{name}-{v}.tgz" for name, v in versions.items()}
        manifest = json.dumps({"name": "app", "dependencies": wanted}, indent=2)
        project.write({"package.json": f"{manifest}\n"})
        project.run("npm", "install", "--offline", "--package-lock-only", check=True)
        return [(project.root / name).read_bytes() for name in names]

    names = ("package.json", "package-lock.json")
    project.write({f"packs/{n}-{v}.tgz": tarball(n, v) for n in ("bad", "good") for v in VERSIONS})
    ask_for(bad="1.0.0", good="1.0.0")
    test = "require('good'); require('assert').ok(require('bad').ok);"
    project.commit({".gitignore": "node_modules\n", "test.js": test})
    expected = ask_for(bad="1.0.0", good="2.0.0")
    ask_for(bad="2.0.0", good="2.0.0")
    patch = project.run("git", "diff").stdout
    project.git("checkout", ".")
    report = project.implement(patch, setup="npm ci --offline --no-audit", verify="node test.js")
    assert outcomes(report) == {
        "bump bad from 1.0.0 to 2.0.0": ("failed", None),
        "bump good from 1.0.0 to 2.0.0": ("resolved", "loaded"),
    }
    assert [project.show(report.branch, name) for name in names] == expected
    assert not (project.root / "node_modules").exists()
