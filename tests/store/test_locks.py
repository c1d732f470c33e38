from wfm.store.locks import claim_slot


def test_two_runs_get_two_slots_and_a_freed_one_is_used_again(tmp_path):
    with claim_slot(tmp_path) as first, claim_slot(tmp_path) as second:
        assert first != second
    with claim_slot(tmp_path) as third:
        assert third == first
