import pytest

from wfm.routing import model, router

CHANGES = [
    "implement clone for the config struct",
    "support sqlite as a backend",
    "allow copying a row",
    "show memory usage in the status bar",
    "add a natural size function for gigabytes",
    "please add a memory limit option to the worker",
]


@pytest.fixture(scope="module")
def known(tmp_path_factory, trainings):
    folder = tmp_path_factory.mktemp("spelling")
    return model.load_model(folder, folder / "cache.json", trainings)


def misspellings(word):
    for at in range(len(word)):
        head, letter, tail = word[:at], word[at], word[at + 1 :]
        yield from (head + tail, head + letter * 2 + tail, head + "q" + tail)
        yield head + tail[:1] + letter + tail[1:]


@pytest.mark.parametrize("request_", CHANGES)
def test_no_slip_in_any_word_turns_a_change_into_an_audit(known, request_):
    words = request_.removeprefix("please ").split()
    slips = [
        request_.replace(word, wrong, 1)
        for word in words
        for wrong in misspellings(word)
        if len(word) > 2 and wrong not in known.word_counts  # "How" for "show" is no misspelling.
    ]
    routes = {said: router.compute_route(said, known).workflows for said in slips}
    assert len(routes) > 50
    assert {said: got for said, got in routes.items() if got not in (["feature"], [])} == {}


@pytest.mark.parametrize(
    "said", ["audti the memroy usage", "find the memry leaks", "too many alocations in the lexer"]
)
def test_a_misspelt_audit_is_still_an_audit(known, said):
    assert router.compute_route(said, known).workflows == ["memory_audit"]


def test_a_real_word_that_resembles_an_audits_does_not_make_one(known):
    said = "duplicate colour scheme"
    assert known.speller.correct(said).endswith("schema")
    assert known.speller.correct(said, guess=False) == said
    said = "the colour scheme is duplicated"
    assert router.compute_route(said, known).workflows == ["feature"]
