from wfm.workflows.output_schema import describe, validate_answer


def test_an_unlisted_field_is_accepted_and_not_asked_for():
    shape = {"goal": "text", "size": "optional quick | deep", "is_meant": "unlisted boolean"}
    assert describe(shape) == '{"goal": text, "size": optional quick|deep}'
    assert validate_answer(shape, {"goal": "G"}) == {"goal": "G", "size": "", "is_meant": False}
    assert validate_answer(shape, {"goal": "G", "is_meant": "yes"})["is_meant"] is True
