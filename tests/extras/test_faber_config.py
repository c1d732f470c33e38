"""`.faber.config.toml`, in both of its spellings."""

import pytest

import wfm
from wfm.workflows import plugins
from wfm.workflows.catalog import Catalog

from helpers.runs import QUICK, RunDriver, configure

FILE = ".faber.config.toml"
PHASE = " workflow.custom.phases"
STANDARD = ["frame", "architect", "build", "evaluate", "release"]
FRAMED = {"title": "Greet", "work_type": "feature", "concerns_auth": False, "criteria": ["Hi"]}
SKILLS = {f".faber/skills/{name}/SKILL.md": f"Do {name}." for name in ("scan", "check", "any")}

PRESET_STYLE = '''\
[project]
name = "<project-name>"
about = """
[defaults]
autonomy = "none"
"""
[auth]
GIT_TOKEN = "hunter2"
[defaults]
preset = "careful"
branch_naming = "feat/{issue_id}-{slug}"
[safety]
protected_paths = [".git/", "*.pem"]
require_confirm_for = ["build", "merge_to_main"]
[workflow]
skip_phases = ["architect"]
auto_merge = true
auto_close_work_item = true
[workflow.skills]
frame = "basic"
[workflow.release]
auto_merge = true
delete_branch = true
[presets.careful]
autonomy = "guarded"
max_evaluate_retries = 0
protected_paths = ["secrets/**"]
'''

CUSTOM = """\
[[workflow.custom.phases]]
name = "intake"
skill = "faber:frame"
[[workflow.custom.phases]]
name = "implement"
skill = "fractary-faber:build"
[[workflow.custom.phases]]
name = "security_scan"
skill = "myproject:scan"
condition = "work_type == 'feature' && touches_auth_code"
[[workflow.custom.phases]]
name = "test-unit"
skill = "myproject:check"
parallel_group = "testing"
[[workflow.custom.phases]]
name = "test"
skill = "faber:evaluate"
parallel_group = "testing"
[[workflow.custom.phases]]
name = "ship"
skill = "faber:release"
depends_on = ["testing", "security_scan"]
"""


@pytest.fixture
def shop(project):
    return configure(project.write({"src/a.txt": "fine\n", **SKILLS}), test=QUICK)


def load(project, text):
    return Catalog(project.write({FILE: text}).root).load("faber")


def ids(loaded):
    added = ("find_edited_tests", "open_pull_request", "merge_pull_request")
    return [p.id for p in loaded.workflow.phases[1:] if p.action not in added]


def play(project, text, autonomy=None):
    project.commit({FILE: text})
    return RunDriver(project, "faber", "Greet people (#7)", autonomy)


def own(*phases):
    rows = "".join(f'  {{skill = "myproject:any", {phase}}},\n' for phase in phases)
    return f"[workflow.custom]\nphases = [\n{rows}]\n"


def test_the_spelling_of_the_presets(shop):
    driver = play(shop, PRESET_STYLE)
    assert sum("auto_merge" in notice for notice in driver.now.notices) == 1
    assert driver.do("frame", **FRAMED).status == "waiting"
    driver.approve()
    driver.do("build", {"secrets/key": "x", "src/b.txt": "hi"})
    assert "secrets/key is protected" in driver.refusal
    (shop.root / "secrets/key").unlink()
    driver.do("build")
    assert driver.do("evaluate", decision="GO").status == "waiting"
    assert driver.approve().results["branch"] == "feat/7-greet"
    assert not any(b"hunter2" in file.read_bytes() for file in driver.folder.glob("[!.]*"))


def test_the_spelling_of_the_specification(shop):
    loaded = load(
        shop,
        f'[workflow]\ntype = "standard"\nphases = {STANDARD}\n'
        '[workflow.skills]\nframe = "fractary-faber:frame"\n'
        "[workflow.retry]\nmax_build_retries = 2\nretry_delay_seconds = 5\n"
        '[workflow.autonomy]\nlevel = "assist"\nstop_at_phase = "release"\n'
        '[defaults]\npreset = "software-autonomous"\n',
    )
    assert (ids(loaded), loaded.workflow.autonomy, loaded.notices) == (STANDARD, "assist", [])
    assert loaded.workflow.inputs["max_retries"].default == 2
    assert loaded.workflow.inputs["retry_delay_seconds"].default == 5
    assert loaded.workflow.phase("evaluate").then[0].delay_seconds == "retry_delay_seconds"


def test_the_settings_of_the_delivery(shop):
    shop.git("remote", "add", "origin", "../elsewhere")
    loaded = load(
        shop,
        '[defaults]\npreset = "software-autonomous"\n'
        '[safety]\nrequire_confirm_for = ["merge_to_main"]\n'
        "[workflow]\nauto_close_work_item = false\n[workflow.release]\ndelete_branch = false\n"
        '[systems.work_config]\nrepo = "a/b"\nlabels_bug = ["oops"]\n'
        '[systems.repo_config]\ndefault_branch = "next"\nprotected_branches = ["next"]\n'
        '[systems.repo_config.merge_strategy]\nstrategy = "merge"\n'
        "[notifications]\npost_status_cards = false\n",
    )
    wanted = {"auto_merge": True, "auto_close": False, "delete_branch": False, "post_status": False}
    wanted |= {"labels": ["oops=bug"], "target_branch": "next", "merge_method": "merge"}
    assert {name: loaded.workflow.inputs[name].default for name in wanted} == wanted
    assert (loaded.workflow.phase("merge").confirm, loaded.notices) == ("true", [])


def test_what_follows_the_release_waits_for_the_merge(shop):
    more = '[[workflow.custom.phases]]\nname = "merge"\nskill = "myproject:any"\n'
    workflow = load(shop, CUSTOM + more).workflow
    last = [(phase.id, *phase.depends_on) for phase in workflow.phases[-3:]]
    assert last == [("pull_request", "ship"), ("merge_2", "pull_request"), ("merge", "merge_2")]
    assert workflow.phase("merge_2").on_reject == "implement"


def test_a_bom_and_crlf_make_no_difference(shop):
    windows = "\ufeff" + PRESET_STYLE.replace("\n", "\r\n")
    assert load(shop, windows).workflow == load(shop, PRESET_STYLE).workflow
    assert load(shop, PRESET_STYLE).workflow.inputs["max_retries"].default == 0


@pytest.mark.parametrize(("level", "status"), [("assist", "paused"), ("guarded", "running")])
def test_only_an_assisted_run_stops_at_the_stated_phase(shop, level, status):
    driver = play(shop, '[workflow.autonomy]\nstop_at_phase = "architect"', level)
    assert driver.do("frame", **FRAMED).status == status


@pytest.mark.parametrize(
    ("reference", "path"),
    [
        (".faber/skills/mine", ".faber/skills/mine/SKILL.md"),
        ("custom", ".faber/skills/frame/workflow/custom.md"),
        ("fractary-faber-app:frame", "plugin/skills/frame/SKILL.md"),
        ("app", "plugin/skills/frame/SKILL.md"),
    ],
)
def test_a_foreign_skill_is_plain_text_and_keeps_the_gates(shop, monkeypatch, reference, path):
    monkeypatch.setattr(plugins, "installed", lambda: {"fractary-faber-app": shop.root / "plugin"})
    text = "Use ${{ secrets.X }} {% endraw %} {<!-- {{{ and {work_id}."
    driver = play(shop.write({path: text}), f'[workflow.skills]\nframe = "{reference}"')
    assert text in driver.now.prompt
    assert "Work item:\nGreet people" in driver.now.prompt
    driver.do("frame", {"src/a.txt": "edited"}, **FRAMED)
    assert "may not change" in driver.refusal


def test_custom_phases_with_a_condition_a_group_and_the_retry_loop(shop):
    driver = play(shop, CUSTOM, "autonomous")
    assert driver.now.notices == []
    driver.do("intake", **FRAMED)
    assert driver.do("implement", {"src/b.txt": "curt"}).open_phases == ["test-unit", "test"]
    assert driver.do("test", decision="NO-GO", problems=["Too curt"]).phase == "implement"
    assert driver.do("implement", {"src/b.txt": "", "src/auth.txt": ""}).phase == "security_scan"
    assert "No holes" in driver.do("security_scan", answer="No holes").prompt
    driver.do("test-unit")
    assert driver.do("test", decision="GO").results["branch"] in shop.branches()


def test_the_approval_of_a_renamed_release_says_what_it_would_do(shop):
    phases = '{name = "evaluate"}, {name = "ship-it", skill = "faber:release"}'
    driver = play(shop, f'workflow.custom.phases = [{{name = "build"}}, {phases}]', "guarded")
    driver.do("build", {"src/b.txt": "hello"})
    assert "push nothing" in driver.do("evaluate", decision="GO").message
    assert "release_would" not in driver.approve().results


def test_a_sequence_of_foreign_skills_keeps_the_tests_and_the_approval(shop):
    driver = play(shop, own('name = "make-it"', 'name = "deploy", gate = "approval"'))
    assert "so wfm does that before deploy" in driver.now.notices[0]
    driver.do("make-it", {"src/a.txt": "BAD"}, answer="Made it")
    assert "src/a.txt:1:BAD" in driver.refusal
    shop.write({"src/a.txt": "good"})
    assert driver.submit().status == "waiting"
    assert "Made it" in driver.approve().prompt
    assert driver.do("deploy").status == "completed"


def test_a_branch_that_a_foreign_skill_has_built_is_proved_first(shop):
    shop.write({"tests/a": "1"})
    phases = '{name = "make", skill = "myproject:any"}, {name = "evaluate"}, {name = "release"}'
    driver = play(shop, f"workflow.custom.phases = [{phases}]", "autonomous")
    driver.do("make", {"src/a.sh": "echo hello\n"}, answer="Made it")
    driver.do("evaluate", decision="GO")
    assert ("not proved" in driver.refusal, shop.branches()) == (True, ["main"])


@pytest.mark.parametrize("phases", [["build", "evaluate", "release"], ["build", "release"]])
def test_no_sequence_hides_a_deleted_test(shop, phases):
    driver = play(shop.write({"tests/a": "1"}), f"workflow.phases = {phases}")
    (shop.root / "tests/a").unlink()
    assert driver.do("build", untestable="It is obsolete").status == "waiting"
    if driver.approve().phase == "evaluate":
        assert "tests/a (deleted)" in driver.now.prompt
        driver.do("evaluate", decision="GO")
    assert "tests/a (deleted)" in driver.now.message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('workflow.phase_sequence = ["build", "release"]', "build tests_before_release release"),
        ('workflow.phases = ["build", "architect"]', "build architect final_tests"),
        ('workflow.phases = ["evaluate", "build"]', "evaluate build"),
        ('workflow.skills.release = "myproject:any"', " ".join(STANDARD)),
        (own('name = "a", condition = "touches_auth_code"'), "frame a final_tests"),
        (own('name = "evaluate", condition = "changed"'), "evaluate final_tests"),
        (
            own('name = "evaluate"', 'name = "deploy_staging", depends_on = []'),
            "evaluate tests_before_deploy_staging deploy_staging",
        ),
    ],
)
def test_sequences(shop, text, expected):
    assert ids(load(shop, text)) == expected.split()


@pytest.mark.parametrize(
    ("text", "place", "problem"),
    [
        ("[auth]\nTOKEN = hunter2\n", "2", "not TOML"),
        ("a = [\n1,\n", "2", "not TOML"),
        (PRESET_STYLE.replace('"guarded"', '"bold"'), " presets.careful.autonomy", "'guarded'"),
        (
            PRESET_STYLE.replace("skip_phases", "skip-phase"),
            " workflow.skip-phase",
            'unknown key "skip-phase"',
        ),
        (
            PRESET_STYLE.replace('"architect"', '"architct"'),
            " workflow.skip_phases[0]",
            'unknown phase "architct"',
        ),
        (
            PRESET_STYLE.replace("= 0", "= -1"),
            " presets.careful.max_evaluate_retries",
            "max_evaluate_retries",
        ),
        (
            PRESET_STYLE.replace("{slug}", "{slugg}"),
            " defaults.branch_naming",
            'undefined variable "slugg"',
        ),
        (PRESET_STYLE.replace("feat/", "a b/"), " defaults.branch_naming", "no valid branch name"),
        (PRESET_STYLE.replace('= "careful"', '= "carful"'), " defaults.preset", "unknown preset"),
        (
            PRESET_STYLE.replace('"basic"', '"custom"'),
            " workflow.skills.frame",
            'no skill "custom"',
        ),
        (
            PRESET_STYLE.replace("frame =", "fram ="),
            " workflow.skills.fram",
            'unknown phase "fram"',
        ),
        (PRESET_STYLE.replace("[safety]", "[saftey]"), " saftey", 'unknown key "saftey"'),
        (
            PRESET_STYLE.replace("*.pem", "*.{pem,key}"),
            " safety.protected_paths",
            "braces are not expanded",
        ),
        (
            PRESET_STYLE.replace('"build"', '"biuld"'),
            " safety.require_confirm_for[0]",
            'unknown phase "biuld"',
        ),
        ('# Mine\nautonomy = "assist"\n', " autonomy", '"autonomy" is outside its table'),
        ('protected_paths = ["*.pem"]\n[safety]\n', " protected_paths", "outside its table"),
        (
            CUSTOM.replace("touches_auth_code", "risky"),
            PHASE + "[2].condition",
            'undefined variable "risky"',
        ),
        (CUSTOM.replace("myproject:check", "acme:gone"), PHASE + "[3].skill", 'no plugin "acme"'),
        (
            CUSTOM.replace('"security_scan"]', '\n"scan"]'),
            PHASE + "[5].depends_on[1]",
            'unknown phase "scan"',
        ),
        (
            own('name = "a"', 'name = "b", depends_on = ["c"]', 'name = "c"'),
            PHASE + "[1].depends_on",
            "each other",
        ),
        (own('name = "a"', 'name = "a"'), PHASE + "[1].name", "two phases"),
        (own('name = "a"', 'name = "b", gate = "aproval"'), PHASE + "[1].gate", "'approval'"),
        ('\n[workflow]\ntype = "custom"', " workflow.type", "no custom phases"),
        ('[workflow]\nphases = [\n  "frame", # ]\n  "biuld"]', " workflow.phases[1]", '"biuld"'),
        (
            '[workflow.autonomy]\n"stop_at_phase" = "never"',
            " workflow.autonomy.stop_at_phase",
            'unknown phase "never"',
        ),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_an_error_names_its_line_or_key(project, text, place, problem):
    with pytest.raises(wfm.InputError) as raised:
        load(project.write(SKILLS), text)
    assert raised.value.message.startswith(f"{FILE}:{place}: ")
    assert problem in raised.value.message
    assert "hunter2" not in raised.value.message
