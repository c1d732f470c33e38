"""Which comments on an issue are commands, and which are wfm's own replies."""

from datetime import UTC, datetime

import pytest

from wfm.errors import InputError
from wfm.extras.issue_comments.thread import IssueCommand, Thread, parse_command
from wfm.forges.base import Comment

from helpers.projects import CHECKOUT

REPLY = (CHECKOUT / "tests/samples/format-1/forge/reply.md").read_text()
RUN = "2026-01-01_0a1b2c3d"


def thread(*said):
    when = datetime(2026, 1, 1, tzinfo=UTC)
    comments = [Comment(id, 1, by, body, when) for id, (by, body) in enumerate(said, 7)]
    return Thread(comments, lambda author: author != "outsider")


@pytest.mark.parametrize(
    "body",
    [
        "/wfm approve",
        "\ufeff  /WFM   Approve.  \r\n",
        "@faber approve",
        "Checked `greet`.\r\n/faber approve\r\nThanks!",
        "> /wfm cancel\n\n/wfm approve",
        "```\n/wfm cancel\n```\n/wfm approve",
        "@faber is quick.\n\n/wfm approve\n/wfm cancel",
    ],
)
def test_a_command_as_people_type_it(body):
    assert parse_command(body) == IssueCommand("approve")


@pytest.mark.parametrize(
    "body",
    [
        "",
        "Do not write /wfm approve",
        "`/wfm approve`",
        "``\n/wfm approve\n``",
        "> /wfm approve",
        "> They said:\n/wfm approve",
        "- /wfm approve",
        "    /wfm approve",
        "~~~\n/wfm approve\n~~~",
        "```\n/wfm approve",
        "<!--\n/wfm approve\n-->",
        "See <code>\n/wfm approve\n</code>",
        "<blockquote>\n\n/wfm approve\n\n</blockquote>",
        "\\/wfm approve",
        "/wfmx approve",
        "@faber-bot approve",
        "@faber thanks",
    ],
)
def test_a_quoted_or_mentioned_command_is_not_a_command(body):
    assert parse_command(body) is None


def test_a_reason_runs_to_the_end_of_the_comment():
    assert parse_command("/wfm reject: Too *curt*.\n\n- a\n") == IssueCommand(
        "reject", "Too *curt*.\n\n- a"
    )
    assert parse_command("/wfm abort not needed\nSorry") == IssueCommand("cancel", "not needed")


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("/wfm approve if it is safe", "takes no"),
        ("/wfm approve?", "is not a command"),
        ("/wfm aprove", '"aprove" is not a command'),
        ("/wfm", "is not a command"),
        ("/wfm reject", "needs more"),
    ],
)
def test_a_command_that_is_not_clear_is_refused(body, problem):
    with pytest.raises(InputError, match=problem):
        parse_command(body).check()


def test_a_reply_of_format_1_opens():
    said = thread(("maintainer", "/wfm run"), ("bot", REPLY))
    assert said.reply_to(said.comments[0])[1].is_done
    assert (said.runs(), said.tips(RUN)) == ([RUN], {"1" * 40})


@pytest.mark.parametrize("edit", ['"format": 2', '"format": "'])
def test_a_newer_or_damaged_reply_holds_its_command_and_is_not_trusted(edit):
    said = thread(("maintainer", "/wfm run"), ("bot", REPLY.replace('"format": 1', edit)))
    assert (said.reply_to(said.comments[0])[1].is_done, said.tips(RUN)) == (True, set())


def test_an_outsiders_marker_and_a_quoted_one_are_ignored():
    said = thread(("maintainer", "/wfm run"), ("outsider", REPLY), ("maintainer", f"> {REPLY}"))
    assert (said.reply_to(said.comments[0]), said.runs(), said.tips(RUN)) == (None, [], set())


def test_only_what_was_there_before_a_command_can_be_its_subject():
    call = "<!-- wfm:call:{} -->\n\nWaiting"
    said = thread(
        ("bot", call.format("old")),
        ("outsider", call.format("new")),
        ("maintainer", "/wfm approve"),
        ("bot", call.format("new")),
    )
    assert [said.follows(said.comments[2], f"call:{key}") for key in ("old", "new")] == [
        True,
        False,
    ]
