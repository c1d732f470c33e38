from pathlib import Path

from wfm.files import temporary_directory
from wfm.locks import is_locked


def test_a_temporary_directory_is_free_for_its_user_to_lock_and_then_gone():
    with temporary_directory() as folder:
        assert (is_locked(Path(folder)), list(Path(folder).iterdir())) == (False, [])
    assert not Path(folder).parent.exists()
