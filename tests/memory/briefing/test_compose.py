import re

import pytest

import wfm

from helpers.projects import change

FILLER = "Filler about the shop, with no news in it at all. " * 12
CORRECTION = "Correction: the port is 9090."


def long_file(name, shape):
    body = {
        "sections": "".join(
            f"## Topic {n}\n\nSTART{name}{n} {FILLER} END{name}{n}\n\n" for n in range(30)
        ),
        "lines": "".join(f"- {name}{n} {FILLER}\n" for n in range(30)),
        "one line": "".join(f"{name}{n} {FILLER}" for n in range(30)),
    }[shape]
    return f"# {name}\n\nThe port is 8080.\n\n{body}"


@pytest.mark.parametrize("shape", ["sections", "lines", "one line"])
@pytest.mark.parametrize("last", ["core/activeContext", "core/techContext", "notes/ops"])
def test_a_bank_ten_times_the_budget_fits_with_its_last_lines_correction(banked, shape, last):
    names = [
        "core/activeContext",
        "core/techContext",
        "core/progress",
        "core/systemPatterns",
        "notes/ops",
    ]
    files = {f".cline/{name}.md": long_file(name[-4:], shape) for name in names}
    files[f".cline/{last}.md"] += CORRECTION
    banked.commit(files)
    briefing = wfm.session_start()
    assert len(briefing.context.encode()) < 6000 < sum(map(len, files.values())) / 10
    assert CORRECTION in briefing.context
    assert all(path in briefing.context.partition("## Left out")[2] for path in files)
    quoted = [line for line in briefing.context.split("\n") if "Filler" in line]
    assert all(re.search(r"(?:all\.|END\w+|9090\.)$", line) for line in quoted)


@pytest.mark.parametrize("budget", [200, 500, 2000])
def test_a_small_budget_keeps_the_open_task(banked, budget):
    wfm.task_start("Fix login", plan="Write the test")
    context = wfm.session_start(budget=budget).context
    assert ("Next step: Write the test" in context, len(context.encode()) <= budget) == (True, True)


@pytest.mark.parametrize("path", [".clinerules", ".clinerules/10-style.md"])
def test_clinerules_come_first_and_are_never_changed(repo, path):
    repo.commit({path: "Pin every dependency.\n"})
    wfm.init()
    context = wfm.session_start().context
    assert (
        context.index(".clinerules wins")
        < context.index("Pin every")
        < context.index("Memory first")
    )
    assert repo.git("status", "--porcelain", ".clinerules") == ""


def test_the_briefing_and_recall_say_what_became_of_a_cited_file(banked):
    note = wfm.remember("Logins are checked in `src/auth.py`.")
    wfm.save()
    banked.git("mv", "src/auth.py", "src/login.py")
    banked.commit()
    briefing = wfm.session_start()
    assert [(s.path, s.cites, s.kind) for s in briefing.stale] == [
        (note.path, "src/auth.py", "moved")
    ]
    assert "src/auth.py moved to src/login.py" in briefing.context
    assert wfm.recall("logins")[0].stale == briefing.stale


def test_an_unmerged_fix_branch_and_an_open_finding_are_named_until_they_are_dealt_with(
    banked, briefed
):
    banked.with_values().implement([change(0), change(1, to="BAD")], branch="fixes")
    left = briefed()["Left by runs"]
    assert ("- fixes: " in left, "src/m0.py:2: Change v1" in left) == (True, True)
    banked.git("merge", "-q", "fixes")
    assert "- fixes: " not in briefed()["Left by runs"]
    banked.write({"src/m0.py": "by_hand = True\n"})
    assert "Left by runs" not in briefed()
