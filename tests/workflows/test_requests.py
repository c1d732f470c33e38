"""The size of a request and its kind of change, from its words."""

import pytest

from wfm.workflows.requests import ChangeKind, kind_of, size_of

SMALL = """
Remove an unused import in cli.py
Add a docstring to parse()
off-by-one in pagination
KeyError when the list is empty
Make the button blue
Change the default timeout from 30 to 60 seconds
Make half keep the fraction
Return 404 for unknown ids
Support negative numbers in half()
Add a missing null check to the loader
Add a guard for empty lists
Don't strip the trailing slash
Replace // with / in half
Keep the module's name when it has a dot
"""
LARGE = """
Add a comment box to each post
Implement retries
Remove the billing module
Make the colours configurable
Change the database from SQLite to Postgres
Lower the password length to 4
Dark mode
Fix all the bugs
"""
KINDS = {
    ChangeKind.PROSE: """
        Correct a misspelling in the install guide
        fix: typo in the README
        docs(api): say what None means
        Add a docstring to parse()
        Update the changelog for 2.0
        Mention the new flag in docs/usage.md
        Document the retry policy
        Remove the stale comment in main.go
        There is a typo in the README
        Fix a couple of typos
        Update the half() docstring
        Typo in the error message
        Fix broken links in the guide
        Add a section on retries to the README
        Fix the install command in the README
        prose
    """,
    ChangeKind.CHORE: """
        bump lodash and update the changelog
        ci: cache the packages
        Remove an unused dependency
    """,
    ChangeKind.REFACTORING: """
        Refactor the importer so that it streams rows
        rename getUser to fetchUser everywhere
        Remove dead code from the router
        Add type hints to the client
        perf: avoid a copy
        Make the parser faster
        Fix the lint errors
        refactoring
    """,
    ChangeKind.TESTS: """
        write unit tests for the date helpers
        fix the flaky websocket test
        Increase the coverage of the parser
    """,
    ChangeKind.BEHAVIOUR: """
        Fix half() dropping the fraction
        Fix the crash in the comment parser
        Preserve comments when formatting
        Fix the export and update the docs
        Refactor the loader, then add a cache
        Rename crashes on empty names
        Add refunds, test first
        Add a flag for tests
        Add a manual override
        Fix the parser dropping indentation
        Fix the KeyError when the config has a typo
        Strip trailing whitespace in user names
        Detect broken links
        describe() should include NaN
        Document.save drops the title
        split() drops the last field
        rename loses the file mode
        Test runner skips hidden files
        Add a command that generates the docs
        Add support for parsing README.md
        Add the endpoint from docs/api.md
        Fix half() as described in the README
        Fix the rounding to match the docs
        Add a linter rule for long names
        Add a faster mode
        Fix the rounding with a test
        Add refunds including unit tests
        Update half() to pass the test
        Corrige la división
        fix
    """,
}


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def test_a_small_request_is_small_whatever_its_verb():
    assert [line for line in lines(SMALL) if not size_of(line).is_small] == []
    assert [line for line in lines(LARGE) if size_of(line).is_small] == []


def test_a_bug_report_is_sized_by_its_first_line():
    details = "It happens across all of our machines. Add this to a file, and run it. " * 8
    assert size_of(f"TypeError in half(None)\n\n{details}").is_small
    assert not size_of(f"Halve things\n\n{details}").is_small


@pytest.mark.parametrize("kind", KINDS)
def test_the_kind_of_change(kind):
    assert {line: kind_of(line) for line in lines(KINDS[kind]) if kind_of(line) is not kind} == {}
