from wfm.locks import abandoned_slots, claim_slot, is_locked, lock_directory, lock_if_free


def test_two_runs_get_two_slots_and_a_freed_one_is_used_again(tmp_path):
    with claim_slot(tmp_path) as first, claim_slot(tmp_path) as second:
        assert first != second
    with claim_slot(tmp_path) as third:
        assert third == first


def test_a_slot_is_abandoned_only_once_nobody_holds_it(tmp_path):
    slots = tmp_path / "slots"
    assert list(abandoned_slots(slots)) == []
    with claim_slot(slots) as slot:
        (slot / "debris").touch()
        assert list(abandoned_slots(slots)) == []
    assert list(abandoned_slots(slots)) == [slot]


def test_a_locked_directory_is_seen_and_not_taken(tmp_path):
    with lock_directory(tmp_path), lock_if_free(tmp_path) as is_held:
        assert (is_locked(tmp_path), is_held) == (True, False)
    assert not is_locked(tmp_path)
