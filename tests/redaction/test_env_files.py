import json
import os
import urllib.parse

import pytest

from wfm.redaction.redact import Redactor

VALUE = "made4Up9Value2x"


def redactor(project, files):
    project.commit({".gitignore": "*\n!.gitignore\n"})
    return Redactor.for_checkout(project.write(files).root)


@pytest.mark.parametrize(
    "name",
    [
        *(".env", ".env.production.local", "prod.env", ".envrc", "env.local", ".flaskenv"),
        *(".dev.vars", ".ENV", "apps/web/.env", "private/deep/down/.env.test"),
        *(".envs/.production/.postgres", "secrets/prod", "env/production"),
    ],
)
def test_an_env_file_is_found_in_any_folder(project, name):
    assert redactor(project, {name: f"ANY={VALUE}\n"}).mask(f"a {VALUE} b") == "a [masked] b"


@pytest.mark.parametrize(
    "content",
    [
        f'A="{VALUE}"  # a comment\n',
        f"  export A = '{VALUE}'\r\nB=1\r\n",
        f"\ufeffA={VALUE}",
        f"A={VALUE}\nA=other\n",
        f'A="first line\n{VALUE}\nlast line"\n',
        f"A: {VALUE}\n",
        f"B=1\nexport A: '{VALUE}'  # a comment\n",
        f"A=Basic {VALUE}\n",
        f"A=postgres://me:{VALUE}@db/x\n",
        f"A=https://hooks.example.invalid/services/{VALUE}\n",
        f"A={VALUE[:5]}\nB=${{A}}{VALUE[5:]}\n",
        f'A="{VALUE}\n',
        f"A={VALUE}\n".encode("utf-16"),
    ],
)
def test_a_value_is_found_however_it_is_written(project, content):
    assert redactor(project, {".env": content}).mask(f"got {VALUE}.") == "got [masked]."


@pytest.mark.parametrize("shown", [str, repr, json.dumps, urllib.parse.quote_plus, str.encode])
def test_an_escaped_value_is_masked(project, shown):
    value = 'it\\s "né" & so'
    redact = redactor(project, {".env": "A='it\\\\s \"né\" & so'\n"})
    assert redact.mask(str(shown(value))).strip("b'\"") == "[masked]"


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("assert 'correct hors...tery staple' == 1", "assert '[masked]...[masked]' == 1"),
        ("KeyError: correct horse batte", "KeyError: [masked]"),
        ("assert 'x' == 'q7Zr2...", "assert 'x' == '[masked]..."),
        ("cut at m81KpW3v", "cut at [masked]"),
        ("the pa%ss word", "the [masked] word"),
        ("correct horses", "correct horses"),
    ],
)
def test_a_truncated_value_is_masked(project, text, kept):
    values = "A=correct horse battery staple\nB=q7Zr2m81KpW3vT5x\nC=redis://:pa%25ss1@h\n"
    redact = redactor(project, {".env": values})
    assert redact.mask(text.replace("pa%ss", "pa%ss1")) == kept


def test_settings_stay_in_prose_and_only_the_shortest_stay_in_recorded_output(project):
    settings = ["1", "true", "production", "turquoise", "8080", "us-east-1", "MyShop"]
    settings += ["http://localhost:3000/api", "sqlite:///db.sqlite3", "tests/data/in.json"]
    redact = redactor(project, {".env": "".join(f"V{n}={v}\n" for n, v in enumerate(settings))})
    text = " ".join(settings)
    assert redact.mask(text) == redact(text) == text
    assert redact.mask_every_value(text) == "1 true production" + " [masked]" * 7
    assert redact.mask_every_value("test_turquoise 180801") == "test_turquoise 180801"


def test_installed_packages_and_tracked_examples_are_not_read(project):
    project.commit({".env.example": f"A={VALUE}\n"})
    files = {"node_modules/x/.env": f"A={VALUE}", "v/pyvenv.cfg": "", "v/a.env": f"A={VALUE}"}
    assert redactor(project, files).mask(VALUE) == VALUE


def test_a_pipe_or_a_folder_named_like_an_env_file_is_skipped(project):
    redact = redactor(project, {".env/x": "", "b.env": f"A={VALUE}"})
    os.mkfifo(project.root / ".env.local")
    assert redact.mask(VALUE) == "[masked]"


def test_an_unreadable_env_file_is_not_an_error(project):
    redactor(project, {".env": "A=1", "shut/.env": "A=1"})
    (project.root / ".env").chmod(0)
    (project.root / "shut").chmod(0)
    assert project.wfm_unprivileged("remember", "A fact").returncode == 0
    (project.root / "shut").chmod(0o700)


def test_a_work_tree_knows_the_values_of_the_main_checkout(project):
    redactor(project, {".env": f"A={VALUE}"})
    project.git("worktree", "add", "-q", "../linked")
    assert Redactor.for_checkout(project.root.parent / "linked").mask(VALUE) == "[masked]"


def test_a_copied_file_counts_if_it_is_made_of_assignments(project):
    project.commit({"specs/meta/wfm.yaml": "copy: [local/]\n"})
    files = {"local/app.cfg": f"A={VALUE}\n", "local/notes": "some prose\nmore\nB=other4Val9ue\n"}
    assert redactor(project, files).mask(f"{VALUE} other4Val9ue") == "[masked] other4Val9ue"


def test_an_ignored_file_of_any_name_counts_if_it_is_made_of_assignments(project):
    project.commit({".gitignore": "*.settings\n*.log\nbuild/\n"})
    others = dict.fromkeys(("build/a.settings", "draft.txt"), "B=other4Val9ue\n")
    project.write(others | {"a.log": "one\ntwo\nB=other4Val9ue", "cfg/a.settings": f"A={VALUE}"})
    masked = Redactor.for_checkout(project.root).mask(f"{VALUE} other4Val9ue")
    assert masked == "[masked] other4Val9ue"


def test_a_full_folder_does_not_hide_an_env_file_in_another(project):
    files = {f"data/{n}": "" for n in range(1100)} | {"keys/live/db": f"DB_WORD: {VALUE}\n"}
    assert redactor(project, files).mask(VALUE) == "[masked]"
