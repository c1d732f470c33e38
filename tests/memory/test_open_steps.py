import json
from pathlib import Path

import pytest

import wfm


def texts():
    return [step.text for step in wfm.next_steps().open]


def finish(title, **options):
    wfm.task_start(title)
    return wfm.task_done("ok", **options)


def on_branch(project, name, act):
    project.git("switch", "-qc", name, "main")
    act()
    wfm.save()
    assert project.git("diff", "--name-only", "--diff-filter=a", "main") == ""
    project.git("switch", "-q", "main")


def test_a_step_outlasts_later_tasks_and_merges_until_a_branch_closes_it(banked):
    on_branch(banked, "one", lambda: finish("One", next_steps="Rotate the keys"))
    on_branch(banked, "two", lambda: finish("Two"))
    for branch in ("one", "two"):
        banked.git("merge", "--no-edit", branch)
        assert "Rotate the keys" in wfm.session_start().context
    wfm.seal_memory()
    wfm.save()
    assert "Rotate the keys" in wfm.session_start().context
    for branch in ("three", "four"):
        on_branch(banked, branch, lambda: wfm.next_steps(close="rotate"))
    assert texts() == ["Rotate the keys"]
    for branch in ("three", "four"):
        banked.git("merge", "--no-edit", branch)
    assert "Rotate the keys" not in wfm.session_start().context


def test_a_step_that_is_listed_twice_is_one_and_can_be_opened_again(banked):
    wfm.set_focus("Keys", next_steps=["Rotate the keys", "Tell Ops"])
    wfm.session_end(next_steps="rotate the keys.")
    rotate, tell = wfm.next_steps().open
    done = wfm.next_steps(close=rotate.id)
    assert (done.closed, done.open, texts()) == ([rotate], [tell], ["Tell Ops"])
    wfm.session_end(next_steps="Rotate the keys")
    assert texts() == ["Rotate the keys", "Tell Ops"]


def test_a_task_closes_the_steps_that_it_names_or_is_named_after_unless_it_fails(banked):
    wfm.session_end(next_steps=["Rotate the keys", "Tell Ops", "Rest"])
    finish("Rotate the keys", closes="ops", penalties="placeholders")
    assert texts() == ["Rotate the keys", "Tell Ops", "Rest"]
    finish("Rotate the keys", closes="ops")
    assert texts() == ["Rest"]


@pytest.mark.parametrize(
    ("name", "error"), [("tax", "no open step"), ("the", "several"), ("", "no")]
)
def test_a_name_that_fits_no_step_or_several_changes_nothing(banked, name, error):
    wfm.session_end(next_steps=["Rotate the keys", "Wash the cups"])
    task = wfm.task_start("Open")
    with pytest.raises(wfm.InputError, match=error):
        wfm.next_steps(close=["cups", name])
    with pytest.raises(wfm.InputError, match=error):
        wfm.task_done(closes=[name])
    assert (len(texts()), wfm.session_start().task) == (2, task.path)


def test_the_steps_of_older_logs_end_with_the_next_task_as_they_did(banked):
    for title in ("One", "Two"):
        log = Path(finish(title, next_steps=f"After {title}").path)
        log.write_text(log.read_text().replace(', "steps": "open"', ""))
    assert texts() == ["After Two"]
    finish("Three")
    assert texts() == []


def test_the_command_lists_and_closes(banked):
    wfm.session_end(next_steps=["Rotate the keys", "Rest"])
    rotate, rest = json.loads(banked.wfm("steps", "--json").stdout)["open"]
    shown = banked.wfm("steps", "--close", rotate["id"]).stdout
    assert shown == f"Closed: Rotate the keys\n{rest['id']}  Rest\n"
