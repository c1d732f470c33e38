"""Every command of the manual's task pages runs as printed, in order, on one project for each page.

A scenario has only what its page leaves to the reader: the project, and the edits between commands.
"""

import json

import pytest
from forges.fixtures import github  # noqa: F401 - a fixture
from forges.review_contract import suggestion
from manual.pages import INSTALLERS, TASK_PAGES, Command, commands, installation, parse
from manual.reader import Step, follow, script_claude

import wfm

from helpers.runs import HOTFIX, QUICK, RunDriver, configure, define

CODE = """\
def price(count):
    return count * 3


def average(prices):
    return sum(prices) / len(prices)


def receipt(count):
    total = price(count)
    print(total)
    return total
"""
TESTS = """\
import shop


def test_price():
    assert shop.price(2) == 6


def test_receipt(capsys):
    assert shop.receipt(1) == 3
    assert capsys.readouterr().out == "3\\n"
"""
SHOP = {
    "shop.py": CODE,
    "tests/test_shop.py": TESTS,
    "pytest.ini": "[pytest]\npythonpath = .\naddopts = -p no:cacheprovider --assert=plain\n",
    ".gitignore": "__pycache__/\n.ruff_cache/\n",
}
LABEL = {
    "label.py": "def label(name):\n    text = name.title()\n    return text\n",
    "tests/test_label.py": "from label import label\n\n\ndef test_label():\n"
    '    assert label("tea") == "Tea"\n',
}
EMPTY_CART = {
    "shop.py": CODE.replace("/ len(prices)", "/ len(prices) if prices else 0"),
    "tests/test_cart.py": "import shop\n\n\ndef test_average():\n"
    "    assert (shop.average([]), shop.average([2, 4])) == (0, 3)\n",
}


def finding(id, old, new=None):
    fix = {"suggested_fix": new, "confidence": "HIGH"} if new else {}
    return {"id": id, "title": f"Rewrite {id}", "file_path": "shop.py", "current_code": old} | fix


SWAP = finding("price", "count * 3", "3 * count")


def getting_started(project, forge, **_):
    project.commit(SHOP | LABEL | {"ruff.toml": 'lint.select = ["RET"]\n'})
    forge.push()
    refund = {"shop.py": f"{CODE}\n\ndef refund(count):\n    return -price(count)\n"}
    return {
        "wfm prove": Step(first=lambda: project.write(refund), exits=1),
        "wfm implement": Step(first=lambda: project.git("restore", "."), asks=True),
        "git merge": Step("label.py"),
        "wfm session start": Step("are in cents"),
        'wfm submit "All': Step(exits=1),
        "wfm submit": Step(first=lambda: project.write(EMPTY_CART)),
    }


def prove(project, forge, **_):
    project.commit(SHOP)
    forge.push()
    project.git("switch", "-qc", "feature")
    discount = "    if count >= 10:\n        return count * 2\n    return count * 3"
    test = "\n\ndef test_discount():\n    assert shop.price(10) < 30\n"
    code = CODE.replace("    return count * 3", discount)
    project.commit({"shop.py": code, "tests/test_shop.py": TESTS + test})
    forge.propose(project)
    return {
        "wfm prove --require pinned": Step(exits=1),
        "wfm prove --pr": Step(f"{forge.page}/pull/1"),
    }


def findings(project, forge, monkeypatch):
    project.commit(SHOP | LABEL | {"tests/test_shop.py": TESTS.replace("== 6", "==6")})
    forge.push()
    audit = [SWAP, finding("receipt", "print(total)")]
    (project.root / "audit.json").write_text(json.dumps(audit))
    (project.root / ".git/info/exclude").write_text("audit.json\n")
    fixed = CODE.replace("print(total)", "print(str(total))")
    script_claude(project, monkeypatch, {"/fix": {"$write": {"shop.py": fixed}}})

    def review():
        clone = forge.clone()
        clone.commit({"shop.py": CODE.replace("count * 3", "count + count * 2")})
        forge.say_on_line(forge.propose(clone), "shop.py", 2, suggestion("    return 3 * count\n"))

    def edit():
        project.write({"shop.py": CODE.replace("count * 3", "3 * count")})

    return {
        "wfm implement --scan": Step(asks=True),
        "git merge": Step("label.py"),
        "wfm implement audit.json": Step("1 resolved, 1 manual", asks=True),
        "wfm implement audit.json --agent": Step("2 resolved", asks=True),
        "wfm implement --fixer": Step(f"{forge.page}/pull/1", first=forge.push, asks=True),
        "wfm implement --review": Step("Replied on", first=review, asks=True),
        "wfm implement --uncommitted": Step("1 resolved", first=edit, asks=True),
        "wfm revert": Step("RET504", first=lambda: project.git("restore", ".")),
    }


def evidence(project, **_):
    untested = finding("average", "sum(prices) / len(prices)", "sum(prices) // len(prices)")
    project.commit(SHOP | {"audit.json": json.dumps([SWAP, untested])})
    return {}


def memory(project, forge, **_):
    project.commit(SHOP | {"tests/test_orders.py": "def test_orders():\n    raise OSError\n"})

    def rename():
        assert project.wfm("save").returncode == 0
        forge.push()
        project.git("mv", "shop.py", "store.py")

    return {
        "wfm session start": Step("pytest"),
        "pytest": Step("errors/"),
        "wfm steps": Step("Refund the tax too"),
        "wfm recall": Step("SQLite"),
        "wfm check --stale": Step("store.py", first=rename, exits=1),
        "wfm doctor --fix": Step("store.py"),
    }


def workflows(project, monkeypatch, **_):
    project.commit(SHOP)
    script = {"feature/quick_fix": {"$write": EMPTY_CART, "summary": "An empty cart averages 0."}}
    script_claude(project, monkeypatch, script)
    size = {"size": "quick", "requirements": [{"behaviour": "A refund is the negative price"}]}
    here = {"cwd": project.root}

    def reach_an_approval():
        wfm.abort(**here)
        define(project, "phases: [{id: a, gates: [approval: true]}, {id: b}, {id: c}]")
        RunDriver(project).do("a")

    return {
        "wfm workflows": Step("spec_driven_feature"),
        "wfm route": Step("tdd"),
        "wfm submit": Step(
            "# tdd: red", first=lambda: project.write({"answer.json": json.dumps(size)})
        ),
        "wfm next": Step("# tdd: red"),
        "wfm connect": Step(".mcp.json"),
        "wfm run": Step("completed", asks=True),
        "wfm status": Step("wfm approve", first=reach_an_approval),
        "wfm reject": Step("Only whole orders"),
        "wfm approve": Step("Do b.", first=lambda: wfm.submit("Done", **here)),
        "wfm answer": Step("Only whole orders", first=lambda: wfm.ask("Which orders?", **here)),
        "wfm resume": Step("Do b.", first=lambda: wfm.checkpoint(**here)),
        "wfm skip": Step("Do c."),
        "wfm switch": Step("# feature:"),
        "wfm abort": Step("aborted"),
    }


def improve(project, forge, **_):
    flow = HOTFIX.replace("      - approval: true\n", "")
    configure(project.write({"specs/meta/hotfix_workflow.md": flow}), test=QUICK)
    for _ in range(3):
        run = RunDriver(project, "hotfix")
        run.do("reproduce", {"tests/test_bug.py": "", "src/a.txt": "BAD\n"})
        run.do("repair")
        assert run.do("repair", {"src/a.txt": "fine\n"}).status == "completed"
    project.commit()
    forge.push()
    return {
        "wfm learn": Step(minute=1),
        "wfm patterns": Step("repair"),
        "wfm proposals open": Step(f"{forge.page}/pull/1"),
        "wfm proposals sync": Step("approved", first=lambda: forge.merge(1)),
        "wfm proposals": Step("WA-2026-001"),
        "wfm dashboard": Step(".html"),
    }


def troubleshooting(project, **_):
    project.commit(SHOP)
    project.git("branch", "wfm/fixes")
    for line in ("init", "hooks install", "connect claude"):
        assert project.wfm(*line.split()).returncode == 0
    return {
        "wfm doctor": Step("claude"),
        "wfm connect": Step(".mcp.json"),
        "git for-each-ref": Step("wfm/fixes"),
    }


SCENARIOS = {
    "evidence": evidence,
    "findings": findings,
    "getting-started": getting_started,
    "improve": improve,
    "memory": memory,
    "prove": prove,
    "troubleshooting": troubleshooting,
    "workflows": workflows,
}


@pytest.mark.parametrize("page", sorted({*TASK_PAGES, *SCENARIOS}))
def test_the_page_works_as_printed(page, request, monkeypatch):
    monkeypatch.delenv("PYTEST_PLUGINS")  # pytest-cov is slow to load, and no page uses it.
    forge = request.getfixturevalue("github")
    scenario = SCENARIOS.get(page, lambda *_, **__: {})
    steps = scenario(forge.project, forge=forge, monkeypatch=monkeypatch)
    follow(forge.project, commands(page), steps)


@pytest.mark.parametrize("installer", INSTALLERS)
def test_each_installer_has_the_one_command_that_the_integration_tests_run(installer):
    assert "source" in installation(installer, "source")


@pytest.mark.parametrize(
    ("markdown", "reason"),
    [
        ("```sh\nwfm workflows\nwfm workflow\n```", r"\$ wfm workflow\n"),
        ("Then run `wfm history --all`.", r"\[exit 2\]"),
        ("```console\n$ echo one\ntwo\n```", "one"),
        ("```console\n$ seq 3\n1\n…\n2\n```", "3"),
        ("```bash\nwfm workflows\n```", "sh or console"),
        ("    wfm workflows", "sh or console"),
    ],
)
def test_a_wrong_page_fails(project, markdown, reason):
    with pytest.raises(AssertionError, match=reason):
        follow(project, parse(markdown), {})


def test_a_step_for_a_command_that_is_not_printed_fails(project):
    with pytest.raises(AssertionError, match="no such command"):
        follow(project, [Command("true")], {"wfm save": Step()})
