import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from wfm import agents, process
from wfm.agents.base import AgentError
from wfm.agents.headless import Request

from helpers.projects import is_running, wait_until

# A child in a session of its own, whose parent is gone.
ORPHAN = (
    f'{sys.executable} -S -c "import subprocess; '
    "print(subprocess.Popen(['sleep', '300'], start_new_session=True).pid)\" > new; mv new pid"
)
adopts_orphans = pytest.mark.skipif(sys.platform != "linux", reason="only Linux adopts orphans")


@pytest.fixture
def ask(tmp_path):
    def ask(command, prompt="", timeout=30, **more):
        return agents.get_driver(f"cmd:{command}").ask(
            Request(prompt, tmp_path, "read", timeout, **more)
        )

    return ask


def failure(ask, command, **options):
    with pytest.raises(AgentError) as raised:
        ask(command, **options)
    return raised.value


def test_a_large_prompt_arrives_as_it_is_and_parallel_answers_stay_apart(ask):
    prompts = [f"{n} é\r\n\n" * 100_000 + "no ending" for n in range(3)]
    with ThreadPoolExecutor() as pool:
        assert [reply.text for reply in pool.map(ask, ["cat"] * 3, prompts)] == prompts


def test_the_environment_is_added_to_and_a_prompt_need_not_be_read(ask):
    reply = ask("echo $LANG $A $WFM_ACCESS $WFM_MODEL", "x" * 2**20, env={"A": "a"}, model="m")
    assert reply.text == "C.UTF-8 a read m\n"


def test_an_answer_loses_its_bom_and_survives_bad_bytes(ask):
    assert ask(r"printf '\357\273\277a\377'").text == "a\ufffd"


def test_stderr_is_progress_while_it_runs(ask, tmp_path):
    command = r"printf '\033[1mseen\033[0m\n' >&2; until test -e seen; do sleep 0.01; done; echo ok"
    assert ask(command, progress=lambda line: (tmp_path / line).touch()).text == "ok\n"


@pytest.mark.parametrize(
    ("command", "kind", "said"),
    [
        ("echo why >&2; exit 3", "crash", "code 3 why"),
        ("kill -9 $$", "crash", "code 137"),
        ("./absent.sh", "missing", "absent.sh"),
        ("yes " + "y" * 999, "crash", "printed more"),
        ("cat /dev/zero >&2", "crash", "printed more"),
    ],
    ids=["exit", "signal", "missing", "lines", "one line"],
)
def test_each_failure_has_its_error_kind(ask, monkeypatch, command, kind, said):
    monkeypatch.setattr(process, "MAX_LINE_BYTES", 2**20)
    error = failure(ask, command)
    assert error.kind == kind
    assert said in f"{error.message} {error.detail}"


def test_a_stop_that_is_already_set_starts_nothing(ask, tmp_path):
    stop = threading.Event()
    stop.set()
    assert failure(ask, "touch ran", stop=stop).kind == "stopped"
    assert not (tmp_path / "ran").exists()


def test_a_time_out_ends_even_a_program_that_ignores_sigterm(ask):
    error = failure(ask, "trap '' TERM; echo $$ >&2; sleep 300", timeout=1)
    assert error.kind == "hang"
    assert not is_running(int(error.detail.split()[0]))


@adopts_orphans
def test_an_orphan_does_not_outlive_the_answer(ask):
    assert not is_running(int(ask(f"{ORPHAN}; cat pid").text))


@adopts_orphans
def test_an_orphan_does_not_outlive_a_stop(ask, tmp_path):
    stop = threading.Event()
    command = f"{ORPHAN}; echo up >&2; sleep 300"
    assert failure(ask, command, stop=stop, progress=lambda _: stop.set()).kind == "stopped"
    assert not is_running(int((tmp_path / "pid").read_text()))


@adopts_orphans
def test_an_orphan_does_not_outlive_a_killed_wfm(tmp_path):
    program = (
        "import pathlib, sys; from wfm.agents import get_driver, headless\n"
        "get_driver(sys.argv[1]).ask(headless.Request('', pathlib.Path(), 'read', 300))"
    )
    with subprocess.Popen([sys.executable, "-c", program, f"cmd:{ORPHAN}; sleep 300"]) as wfm:
        wait_until((tmp_path / "pid").exists)
        wfm.kill()
    wait_until(lambda: not is_running(int((tmp_path / "pid").read_text())))
