import random

from wfm.extras.specs.inventory import Overlap, overlaps


def words(seed, count=200):
    return " ".join(f"w{n}" for n in random.Random(seed).choices(range(5000), k=count)) + " "


def test_the_share_is_of_the_shorter_text():
    texts = {"long": words(1, 1000) + words(2), "short": words(2) + words(3), "other": words(4)}
    assert overlaps(texts) == [Overlap("long", "short", 0.49)]


def test_a_template_is_no_overlap():
    assert overlaps({f"{n}": words("template") + words(n, 50) for n in range(20)}) == []


def test_a_few_shared_words_are_no_overlap():
    assert overlaps({"a": "To be written.", "b": "To be written.", "c": ""}) == []


def test_copies_are_each_paired_with_the_first():
    found = overlaps({f"{n:02}": words(0) for n in range(20)})
    assert found == [Overlap("00", f"{n:02}", 1.0) for n in range(1, 20)]


def test_one_pair_among_thousands():
    texts = {f"{n}": words("header", 50) + words(n, 350) for n in range(3000)}
    [found] = overlaps(texts | {"copy": words(7, 350) + words("more")})
    assert found[:2] == ("7", "copy")
    assert found.share > 0.8
