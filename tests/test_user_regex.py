"""A project's pattern means what it means to `re`, and cannot run for ever."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wfm import InputError, user_regex
from wfm.checks.test_edits import selection
from wfm.extras.prose_workflows.read import Prose
from wfm.workflows import templates
from wfm.workflows.contract.model import extend_contract

ENDLESS, TEXT = "(a|aa)+$", "a" * 70 + "b"
PARTS = [*"aA{}[]:,e1^$.*|\\", "{e}", "{id}", "{1,}", "{,2}", "[[:alpha:]]", r"\N{COMMA}", "\n"]
words = st.lists(st.sampled_from(PARTS), max_size=4).map("".join)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@given(words, words, st.sampled_from([0, re.IGNORECASE, re.MULTILINE]))
def test_a_pattern_matches_as_in_python(pattern, text, flags):
    try:
        compiled = re.compile(pattern, flags)
    except re.error:
        with pytest.raises(user_regex.PatternError):
            user_regex.search(pattern, text, flags)
        return
    for each in (text, pattern):
        assert user_regex.search(pattern, each, flags) == bool(compiled.search(each))
        assert user_regex.fullmatch(pattern, each, flags) == bool(compiled.fullmatch(each))


@pytest.mark.parametrize(
    "pattern", ["a{1000000000}", "(?:a{9999}){9999}", "a{1,99999999999}", "(" * 5000, r"\p{L}"]
)
def test_a_pattern_that_cannot_be_compiled_is_refused(pattern):
    with pytest.raises(user_regex.PatternError):
        user_regex.search(pattern, "a")


@pytest.mark.parametrize(
    "match",
    [
        lambda: templates.evaluate("text is matching(pattern)", {"text": TEXT, "pattern": ENDLESS}),
        lambda: Prose(
            "a", f"# {TEXT}", extend_contract(f"headings: {{history: '{ENDLESS}'}}".encode())
        ),
        lambda: selection._covers(ENDLESS, TEXT),
    ],
    ids=["workflow", "contract", "test runner's settings"],
)
def test_an_endless_match_is_ended(monkeypatch, match):
    monkeypatch.setattr(user_regex, "MAX_SECONDS", 0.05)
    with pytest.raises((InputError, templates.TemplateError), match=r"/\(a\|aa\)\+\$/ takes more"):
        match()
