import pytest

from wfm import InputError
from wfm.config import Config
from wfm.paths import CONFIG_PATH

CLEAN = "commands:\n  test: pytest -q\ncopy: [.env]\nlimits:\n  timeout: 60\n"


def load(project, content):
    return Config.load(project.write({CONFIG_PATH: content}).root)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("commands", "Commands").replace("test:", "TEST:"),
        CLEAN.replace("[.env]", ".env") + "agent:\n",
    ],
)
def test_the_same_settings_however_they_are_saved(project, saved):
    config = load(project, saved)
    assert (config.commands.test, config.copy_files, config.limits.timeout) == (
        "pytest -q",
        (".env",),
        60,
    )


def test_an_empty_file_and_no_file_give_the_defaults(project):
    assert Config.load(project.root) == load(project, "# nothing yet\n") == Config()


@pytest.mark.parametrize(
    ("content", "message", "hint"),
    [
        ("\ncommands:\n  tset: x\n", ':3: unknown key "tset"', 'did you mean "test"?'),
        ("commands:\n\ttest: x\n", ":2: found character", "spaces"),
        ("commands:\n  test: a\n  test: b\n", ':3: "test" is given twice', "once"),
        ("limits:\n  timeout: soon\n", ":2: limits.timeout", "write it like"),
        ("commands: pytest\n", ":1: commands: expected keys and values", "write it like"),
        ("format: 2\nnovelty: 1\n", ":1: written in format 2", "upgrade"),
        ("a: " + "[" * 5000, "nested too deeply", "right file"),
        ("#" * (2**20 + 1), "larger than 1 MiB", "right file"),
        (b"commands: \xff", ":1: the character 0xff", "UTF-8"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_mistake_is_named_with_its_line(project, content, message, hint):
    with pytest.raises(InputError) as caught:
        load(project, content)
    assert caught.value.message.startswith(CONFIG_PATH)
    assert message in caught.value.message
    assert hint in caught.value.hint


def test_the_model_is_for_the_agent_that_the_settings_name():
    settings = Config(agent="claude", model="sonnet")
    assert (settings.model_for("claude"), settings.model_for("codex")) == ("sonnet", None)
    assert Config(model="sonnet").model_for("codex") == "sonnet"
