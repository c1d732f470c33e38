import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wfm
from wfm.memory import briefing
from wfm.memory.briefing import Piece, fit

FILLER = "Filler about the shop, with no news in it at all. " * 12
CORRECTION = "Correction: the port is 9090."


def long_file(name, shape):
    body = {
        "sections": "".join(
            f"## Topic {n}\n\nSTART{name}{n} {FILLER} END{name}{n}\n\n" for n in range(30)
        ),
        "lines": f"- {FILLER}\n" * 30,
        "one line": FILLER * 30,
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
    assert 7000 < len(briefing.context.encode()) <= 9000 < sum(map(len, files.values())) / 10
    assert CORRECTION in briefing.context
    assert all(path in briefing.context.partition("## Left out")[2] for path in files)
    assert re.findall(r"START(\w+)", briefing.context) == re.findall(r"END(\w+)", briefing.context)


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


texts = st.text("ab é😀\n#.\x1b", max_size=300)
pieces = st.builds(
    Piece, st.sampled_from("AB"), texts, st.integers(0, 9), st.sampled_from(["", "f.md", "é" * 40])
)


@given(st.lists(pieces, max_size=20), st.lists(texts, max_size=30), st.integers(200, 3000))
def test_no_briefing_exceeds_its_budget(some, unread, budget):
    ordered = sorted(some, key=lambda piece: (piece.part, piece.source))
    context, _ = fit("# Title", ordered, unread, budget)
    assert len(context.encode()) <= budget
    assert "\x1b" not in context


@given(
    st.lists(st.sampled_from(["alpha ", "beta. ", "\n", "\n\n", "\n## Head\n"]), max_size=200).map(
        "".join
    )
)
def test_cutting_a_file_loses_no_word_of_its_text(text):
    cut = " ".join(piece.text for piece in briefing.split_file(text, "f.md", "Part", 0, 200))
    assert re.findall("alpha|beta", cut) == re.findall("alpha|beta", text)
