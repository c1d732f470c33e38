from wfm.git.diff import changed_lines


def test_the_smaller_of_two_blocks_that_swap_places_is_the_one_that_moved():
    small = b"".join(b"line %d\n" % n for n in range(20))
    large = b"".join(b"repeated %d\n" % (n % 30) for n in range(90))
    moves = [(len(gone), len(added)) for gone, added in changed_lines(small + large, large + small)]
    assert moves == [(20, 0), (0, 20)]
