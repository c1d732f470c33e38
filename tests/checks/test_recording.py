from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from wfm.checks.recording import OUTSIDE_TESTS, FileCoverage, RecordedTest, Recording, Span

positions = st.tuples(st.integers(1, 4), st.integers(0, 3))


@given(st.lists(st.builds(Span, positions, positions, st.integers(0, 15))), positions)
def test_a_place_was_run_by_the_tests_of_every_span_around_it(spans, place):
    coverage, expected = FileCoverage(), 0
    coverage.add(spans[::2])
    coverage.add(spans[1::2])
    for span in spans:
        expected |= span.tests if span.start <= place < span.end else 0
    assert coverage.tests_at(place) == expected


def one_test(name, status):
    recording = Recording()
    mask = recording.add_test(RecordedTest(name, status))
    recording.file("a.py").add([Span.of_line(1, OUTSIDE_TESTS), Span.of_line(2, mask)])
    return recording


def test_merged_recordings_keep_each_test_with_its_lines():
    merged = one_test("first", "passed")
    merged.merge(one_test("second", "failed"))
    file = merged.files["a.py"]
    assert file.tests_at((1, 0)) == OUTSIDE_TESTS
    failing = file.tests_at((2, 5)) & merged.mask_of("failed")
    assert [test.name for test in merged.tests_in(failing)] == ["second"]


def test_a_recording_of_very_many_tests_survives_json():
    recording = one_test("first", "passed")
    recording.file("b.py").add([Span.of_line(1, 1 << 50_000)])
    adapter = TypeAdapter(Recording)
    assert adapter.validate_json(adapter.dump_json(recording)) == recording
