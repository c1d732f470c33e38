from pathlib import Path

import pytest

import wfm


def refused(port):
    return f"ConnectionRefusedError: cannot reach the database on port {port}"


def test_retries_are_counted_up_to_an_escalation(banked):
    wfm.task_start("Migrate")
    tries = [
        wfm.record_error(text) for text in (refused(1), "Disk is full", refused(2), refused(3))
    ]
    assert [(t.attempts, t.escalate) for t in tries] == [
        (1, False),
        (1, False),
        (2, False),
        (3, True),
    ]
    assert tries[1].similar == []
    assert "Unresolved, attempt 3: ConnectionRefusedError" in wfm.session_start().context


def test_a_similar_error_comes_with_what_resolved_it_and_starts_the_count_afresh(banked):
    first = wfm.record_error(refused(1))
    written = Path(first.path).read_bytes()
    wfm.record_error(resolved="Start postgres first")
    again = wfm.record_error(refused(2))
    assert (again.attempts, again.similar[0].resolution) == (1, "Start postgres first")
    assert Path(first.path).read_bytes() == written


def test_the_task_that_got_past_an_error_counts_as_its_resolution(banked):
    wfm.task_start("Migrate")
    wfm.record_error(refused(1))
    wfm.task_done("Waited for the health check")
    again = wfm.record_error(refused(2))
    assert (again.attempts, again.similar[0].resolution) == (1, "Waited for the health check")


def test_an_adopted_error_file_is_searched_too(banked):
    banked.commit({".cline/errors/error_old.md": f"# DB\n{refused(9)}\n## Fix\nUse compose.\n"})
    assert wfm.record_error(refused(1)).similar[0].resolution == "Use compose."


def test_output_is_trimmed_masked_and_relative(banked, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2hunter2")
    output = (
        f"{banked.root}/src/auth.py: bad hunter2hunter2\n<<<<<<< a\n>>>>>>> b\n" + "noise\n" * 9999
    )
    record = Path(wfm.record_error(output).path).read_text()
    assert ("    src/auth.py: bad [masked]" in record, len(record) < 9000) == (True, True)
    assert wfm.verify_memory().problems == []


def test_there_must_be_something_to_resolve(banked):
    with pytest.raises(wfm.InputError, match="no unresolved error"):
        wfm.record_error(resolved="Rebooted")


def test_a_secret_from_dot_env_stays_out_of_the_record(banked):
    Path(".env").write_text("DB_PASSWORD=correct-horse\n")
    recorded = wfm.record_error("psql: login with correct-horse was refused")
    assert "login with [masked] was refused" in Path(recorded.path).read_text()


def test_an_error_is_named_by_what_pytest_marks_and_not_by_the_code_it_quotes(banked):
    output = "    except ValueError:\n>       a > b\nE       TypeError: not supported\n"
    path = wfm.record_error(output).path
    assert "typeerror" in path
    assert Path(path).read_text().startswith("# Error: TypeError: not supported\n")


def test_two_failures_of_one_command_are_not_alike_for_that(project):
    project.commit({"a.txt": ""})
    wfm.init(cwd=project.root)
    options = {"context": "`python3 -m pytest` failed with exit code 1", "cwd": project.root}
    wfm.record_error("AssertionError: assert False", **options)
    other = wfm.record_error("SyntaxError: invalid syntax", **options)
    assert (other.attempts, other.similar) == (1, [])
    again = wfm.record_error("SyntaxError: invalid syntax", **options)
    assert (again.attempts, [like.path for like in again.similar]) == (2, [other.path])
