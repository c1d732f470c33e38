import json

import pytest

from wfm.maintenance.check import check
from wfm.memory import markers
from wfm.memory.bank import Bank
from wfm.paths import SESSIONS_PATH
from wfm.redaction.detect import mask_secrets, secret_lines
from wfm.runs.log import RunWriter

from helpers.projects import change

RUN = f"{SESSIONS_PATH}/implement/2026-01-01_abcd1234"
ERROR = {".cline/errors/e.md": f"# Error\n\n{markers.header_line('error')}\n"}
KEY_BODY = "MIIEowIBAAKCAQEA7bq9Zx81kQ0pLm2Vb7Nw4Rt6Yh3Jd9Fs5Ga1Ce0U"
KEY_START = "-----BEGIN RSA " + "PRIVATE KEY-----"


@pytest.fixture(params=["staged", "work tree"])
def violations(request, banked):
    def judge():
        if request.param == "staged":
            banked.git("add", "-A")
        found = check(Bank.open(banked.root), staged=request.param == "staged")
        return {violation.path: violation.message for violation in found}

    return judge


def logged_run(project, output="fine"):
    writer = RunWriter(project.root / SESSIONS_PATH, *RUN.split("/")[-2:])
    for kind in ("started", "checked", "finished"):
        writer.append(kind, output=output)
    return f"{writer.tracked_directory}/{next(writer.directory.iterdir()).name}"


@pytest.mark.parametrize(
    ("path", "text", "complaint"),
    [
        (".cline/notes/auth.md", " \n", "is empty"),
        (".cline/notes/né w.md", "<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n", "conflict markers"),
        (".cline/errors/e.md", '# E\n<!-- wfm {"format": -->\n', "line 2: wfm's header is damaged"),
        ("specs/meta/wfm.yaml", "comands: {}\n", 'line 1: unknown key "comands"'),
        (f"{RUN}/events-1.jsonl", "not json\n", "line 1: damaged record"),
        (f"{RUN}/events-1.jsonl", "not json", "holds no event"),
        (f"{RUN}/implementation_failures.json", '{"format": 1}', "damaged record"),
        (f"{RUN}/implementation_outcomes.json", '{"format": 9}', "upgrade wfm"),
        (f"{RUN}/execution_metrics.json", "{", "broken JSON"),
        (f"{RUN}/actionable_findings.json", "{", "broken JSON"),
        ("actionable_findings.json", json.dumps([change(0), change(1, line_start="x")]), "line"),
    ],
)
def test_a_damaged_file_is_named(banked, violations, path, text, complaint):
    banked.write({path: text})
    found = violations()
    assert list(found) == [path]
    assert complaint in found[path]


def test_ordinary_work_passes(banked, violations):
    logged_run(banked.write({"actionable_findings.json": json.dumps([change(0)])}))
    banked.write({banked.note: "Title\n=======\n```\n<<<<<<< a\n>>>>>>> b\n```\n"})
    banked.write({"src/empty.md": "", "src/token.txt": banked.token})
    (banked.root / ".cline/notes/link.md").symlink_to("../../src/token.txt")
    banked.git("mv", ".cline/core/techContext.md", ".cline/core/tech-context.md")
    assert violations() == {}


def test_a_core_file_goes_only_with_the_whole_bank(banked, violations):
    (banked.root / ".cline/core/progress.md").unlink()
    assert list(violations()) == [".cline/core/progress.md"]
    banked.git("rm", "-rf", ".cline")
    assert violations() == {}


def test_an_adopted_banks_last_core_file_is_missed(banked, violations):
    banked.git("rm", "-r", ".cline/core")
    banked.commit({"memory-bank/brief.md": "Brief.\n"})
    banked.git("rm", "-r", "memory-bank")
    assert list(violations()) == ["memory-bank/brief.md"]


def test_a_committed_record_may_be_deleted_but_not_changed(banked, violations):
    segment = logged_run(banked)
    banked.commit({**ERROR, f"{RUN}/status.md": "Failed.\n"})
    banked.write({".cline/errors/e.md": "No error.\n", f"{RUN}/status.md": "Passed.\n"})
    (banked.root / segment).unlink()
    found = violations()
    assert list(found) == [*ERROR, f"{RUN}/status.md"]
    assert all("never changes" in message for message in found.values())


def test_a_gap_in_the_event_log_is_found(banked, violations):
    segment = banked.root / logged_run(banked)
    segment.write_text("".join(segment.read_text().splitlines(keepends=True)[::2]))
    assert ["is broken after event 1" in message for message in violations().values()] == [True]


def test_a_merge_is_not_blamed_for_what_the_other_branch_committed(banked):
    banked.commit(ERROR)
    banked.git("checkout", "-b", "side")
    banked.commit({".cline/errors/e.md": "Changed.\n"})
    banked.git("checkout", "main")
    banked.git("merge", "--no-ff", "--no-commit", "side")
    assert check(Bank.open(banked.root), staged=True) == []


def test_staged_means_neither_the_work_tree_nor_an_intention_to_add(banked):
    banked.write({banked.note: "", ".cline/notes/new.md": "New.\n"})
    banked.git("add", "-N", ".cline/notes/new.md")
    done = banked.wfm("check", "--staged", "--json", cwd="src")
    assert (done.returncode, json.loads(done.stdout)["violations"]) == (0, [])
    assert (banked.wfm("check").returncode, json.loads(done.stdout)["workflows"]) == (1, [])


@pytest.mark.parametrize("committed", [False, True])
def test_fix_masks_secrets_that_are_named_by_line_and_never_shown(banked, committed):
    segment = logged_run(banked, f"denied:\n{banked.token}")
    banked.write({banked.note: b"# Caf\xe9\r\nUse " + banked.token.encode() + b".\r\n"})
    if committed:
        banked.commit()
    done = banked.wfm("check")
    assert f"{banked.note}: line 2 holds a secret" in done.stdout
    assert f"{segment}: line 3 holds a secret" in done.stdout
    assert banked.token not in done.stdout + done.stderr
    assert banked.wfm("check", "--fix").returncode == 0
    assert (banked.root / banked.note).read_bytes() == b"# Caf\xe9\r\nUse [masked].\r\n"
    banked.git("add", "-A")
    assert banked.wfm("check", "--staged").returncode == 0


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("id ", "AKIA" + "Q7ZX81KQ0PLM2VB7", "."),
        ("DB_PASSWORD=", "k8Jq2mZp0xLw", "\n"),
        ("- **API key**: `", "9f86d081884c7d659a2feaa0c55ad015", "`"),
        ("aws_secret_access_key = ", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYq2Lm8Zt0Vw", ""),
        ("postgres://app:", "k8Jq2mZp0xLw", "@db/app"),
        ("Authorization: Bearer ", "k8Jq2mZp0xLwT5vB", ""),
        ("", f"{KEY_START}\n{KEY_BODY}\nAB==\n-----END RSA PRIVATE KEY-----", "\nProse."),
        ('{"key": "', f"{KEY_START}\\n{KEY_BODY}", '"}'),
    ],
)
def test_a_secret_is_masked_and_nothing_else(before, secret, after):
    assert mask_secrets(f"{before}{secret}{after}".encode()) == f"{before}[masked]{after}".encode()


@pytest.mark.parametrize(
    "text",
    [
        "The password: users choose one, and the token: expires after 3600 seconds.",
        "API_KEY=<your-key-here> TOKEN=${GITHUB_TOKEN_V2} password=changeme secret=[masked]",
        "ghp_" + "x" * 32 + "1234, AKIA" + "X" * 16 + ", sk-your-api-key-here",
        "postgres://user:password@localhost and redis://:${REDIS_PASS1}@cache",
        "token: OAuth2PasswordBearer, secret: config/secrets/v2.yml, token = getS3ApiKey()",
        "token: 2026-01-01T00:00:00Z; password: argon2id-hashed",
        f"A key starts with `{KEY_START}`, so look for that.",
        f"| .cline/notes/token.md | {'9f86d081' * 8} |",
    ],
)
def test_prose_and_placeholders_are_no_secrets(text):
    assert secret_lines(text.encode()) == []
