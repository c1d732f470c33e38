from pathlib import Path

import pytest

from wfm.redaction.redact import Redactor


@pytest.fixture
def redact(tmp_path):
    redact = Redactor(
        [Path("/srv/app")], {"DEPLOY_TOKEN": "plain-words-here", "EDITOR": "vim.basic"}
    )
    (file := tmp_path / "settings").write_bytes(
        b'export DB_PASSWORD="opensesame"\r\nCOLOUR=turquoise\n'
    )
    redact.add_env_file(file)
    return redact


@pytest.mark.parametrize(
    ("output", "kept"),
    [
        ("got plain-words-here and opensesame", "got [masked] and [masked]"),
        ("using ghp_" + "a1" * 18, "using [masked]"),
        ("postgres://app:hunter22@db/x", "postgres://app:[masked]@db/x"),
        ("api_key = 'abcdef123'", "api_key = '[masked]'"),
        ("Authorization: Bearer abcdefghijklmnop", "Authorization: Bearer [masked]"),
        ("-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----\nok", "[masked]\nok"),
        ("/srv/app/a.py in /srv/app, not /srv/apple", "a.py in ., not /srv/apple"),
        ("\x1b[31mvim.basic\x1b[0m is turquoise", "vim.basic is turquoise"),
    ],
)
def test_secrets_and_local_paths_do_not_reach_a_record(redact, output, kept):
    assert redact(output) == kept


def test_long_output_keeps_its_start_and_its_end(redact):
    kept = redact("start\n" + "filler\n" * 100_000 + "end")
    assert kept.startswith("start")
    assert kept.endswith("end")
    assert len(kept) < 4100
