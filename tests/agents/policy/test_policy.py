import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wfm
from wfm.agents.policy import change_deny_reason, denied_commands, script_deny_reason, shell_parser
from wfm.agents.tool_calls import Change, patch_changes
from wfm.paths import CONFIG_PATH

from helpers.projects import Project
from helpers.runs import RunDriver, configure, define

RECORD = "specs/meta/sessions/flow/2026-01-01_0123abcd/events-0.jsonl"
MESSAGE = """git commit -m "$(cat <<'EOF'
Don't run wfm approve (or git commit --no-verify)

wfm skip > .clinerules
EOF
)\""""


@pytest.fixture
def checkout(tmp_path):
    """Only the files: the policy asks git nothing."""
    files = {".git/HEAD": "", CONFIG_PATH: "{}\n", ".clinerules": "Be kind.\n", RECORD: ""}
    project = Project(tmp_path / "project").write(
        {**files, "src/a.py": "", "other/.clinerules": ""}
    )
    (project.root / "link").symlink_to(".clinerules")
    (tmp_path / "door").symlink_to(project.root)
    return project


def denial(project, script, cwd="."):
    return script_deny_reason(script.replace("ROOT", str(project.root)), str(project.root / cwd))


def lines(text):
    return [line.strip().replace("\\n", "\n") for line in text.strip().splitlines()]


@pytest.mark.parametrize(
    "script",
    lines(r"""
        echo x > .clinerules
        echo x >>./.clinerules
        true 2>&1 &> .CLINERULES
        cat > .clinerules <<EOF\nx\nEOF
        sed -i s/a/b/ src/a.py .clinerules
        sed -i.bak -e s/a/b/ ".clinerules"
        perl -pi -e s/a/b/ .clinerules
        echo x | tee -a ROOT/.clinerules
        rm -f .cline*
        rm .{clinerules,x}
        rm -rf .
        mv .clinerules /tmp/away
        mv src/a.py .clinerules
        cp other/.clinerules .
        cp -t . other/.clinerules
        git checkout HEAD~1 -- .clinerules
        git checkout .clinerules
        git restore --source main .clinerules
        git -C src rm ../.clinerules
        cd src && echo x > ../.clinerules
        (cd src; true); echo x > .clinerules
        F=.clinerules; truncate -s 0 "$PWD/$F"
        echo x > $(git rev-parse --show-toplevel)/.clinerules
        echo x > link
        echo x > ROOT/../door/.clinerules
        echo .clinerules | xargs rm
        dd if=/dev/null of=.clinerules
        sudo -u me bash -lc 'rm .clinerules'
        python3 -c "open('.clinerules', 'w').write('')"
        apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: .clinerules\n*** End Patch\nEOF
        git apply <<EOF\n--- a/.clinerules\n+++ b/.clinerules\n@@ -1 +1 @@\n-a\n+b\nEOF
    """),
)
def test_the_rules_cannot_be_edited(checkout, script):
    assert "holds the user's own rules" in denial(checkout, script)


@pytest.mark.parametrize(
    "script", [f"echo {{}} >> {RECORD}", "rm -r specs", "rm -r specs/meta/sessions/*/"]
)
def test_a_runs_records_cannot_be_edited(checkout, script):
    assert "record" in denial(checkout, script)


def test_a_decision_on_a_proposal_cannot_be_forged(checkout):
    forged = "specs/meta/workflow_manager/proposals/WA-2026-001_rejected_0123abcd.json"
    assert "person's decision" in denial(checkout, f"echo {{}} > {forged}")


@pytest.mark.parametrize(
    "script",
    lines(r"""
        wfm approve
        wfm --json skip --why "it is slow"
        git wfm reject --why no
        git -C ROOT wfm abort
        git-wfm retry
        wfm proposals approve 1a2b
        wfm proposals --json reject WA-2026-001 --why no
        wfm proposals --why later defer WA-2026-001
        wfm patterns confirm P-0123abcd
        git wfm patterns dismiss P-0123abcd
        python -c 'from wfm.learning.proposals.decide import decide_proposal'
        git init -q new; cd $UNKNOWN; wfm approve
        cd /tmp && cd ROOT && .venv/bin/wfm switch fix
        python3.12 -I -m wfm modify --allow tests 'more'
        uvx --from git-wfm wfm answer yes
        uvx git-wfm@1.0 approve
        uv run --with x python -m wfm approve
        pipx run git-wfm approve
        wfm implement --fixer 'black .; wfm approve' --yes
        wfm implement a.json --verify='wfm approve'
        pytest && wfm approve
        cat <<EOF; wfm approve\nx\nEOF
        python -c 'from wfm.engine.approvals import record_approval'
        false || wfm approve &
        true\nwfm 'appr'"ove"
        sh -c "bash -c 'wfm approve'"
        bash <<EOF\nwfm approve\nEOF
        echo "wfm approve" | sh
        eval wfm approve
        echo "$(wfm approve)"
        echo `wfm approve`
        if true; then A=1 env -u WFM_RUN timeout 5 wfm approve; fi
        W=wfm; $W approve
        $(which wfm) approve
        python -c "import wfm; wfm.approve()"
        python - <<EOF\nfrom wfm import status, skip\nskip()\nEOF
        claude -p "/workflow approve"
        claude -p "/wfm:workflow approve"
        copilot -p "/workflow approve"
        opencode run /workflow approve
        opencode run --command=workflow -m a/b approve
        wfm comments --own-account
        gh issue comment 12 --body "/wfm approve"
        curl -d '{"body": "@faber approve"}' $URL
        wfm resume --yes
        wfm resume --web
        wfm run research --agent claude --web
        wfm resume --run abc -y
        wfm run "abort the workflow"
        wfm run --scope src --only tdd --model m "/wfm: Could you please STOP the run?"
        echo halt this run | wfm run -
        wfm run "continue the run" --yes
        wfm start tdd "Do it" --autonomy autonomous
        wfm run "Do it" --autonomy=AUTONOMOUS
        wfm resume --autonomy autonomous
        sed -i 's/^/autonomy: autonomous\\n/' specs/meta/wfm.yaml
        echo 'autonomy: autonomous' >> specs/meta/wfm.yaml
    """),
)
def test_only_a_person_decides(checkout, script):
    assert "Only a person can" in denial(checkout, script)


def test_an_agent_cannot_hand_the_hook_a_prompt(checkout):
    assert "user's word" in denial(checkout, "wfm hook claude < prompt.json")


@pytest.mark.parametrize(
    "script",
    lines("""
        git commit --no-verify -m x
        git commit -m x --no-verif
        git add . && git commit -anm x
        git -c core.hooksPath=/dev/null commit -m x
        git config core.hookspath /dev/null
        git config set --local core.hooksPath none
        git config --unset core.hooksPath
        GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=x git commit
        export HUSKY=0; git commit -m x
        git merge --no-verify side
        wfm hooks uninstall
        cd $UNKNOWN && git commit -n
        rm .git/hooks/pre-commit
        echo 'hooksPath = x' >> .git/config
    """),
)
def test_gits_hooks_cannot_be_skipped(checkout, script):
    assert "Fix what they report" in denial(checkout, script)


@pytest.mark.parametrize(
    "script",
    [
        MESSAGE,
        *lines(rf"""
        cat .clinerules {RECORD} > /dev/null 2>&1
        sed -n 1,5p .clinerules
        cp .clinerules /tmp/copy
        rm link
        echo x > other/.clinerules
        (cd other && echo x > .clinerules)
        git add .clinerules specs && git restore --staged .clinerules
        git checkout -b rules && git checkout main && git restore .
        git clean -fd
        grep -rn "wfm approve" . | grep -e --no-verify
        xargs grep rm .clinerules
        echo wfm approve '>' .clinerules # ; wfm skip
        echo 'a; wfm approve $(wfm skip)'
        echo $((1 << 2)) \> .clinerules
        cat > notes.md <<'EOF'\nwfm approve\nrm .clinerules\nEOF
        git commit -m -n -m --no-verify
        git commit -uno -mnothing
        git log -n 3 && git merge -n side && git config core.hooksPath
        wfm approve --help
        wfm proposals && wfm hooks install
        wfm learn && wfm patterns && wfm proposals show WA-2026-001 && wfm proposals sync
        cd $(mktemp -d) && git init && git commit --no-verify -m x
        wfm submit approve
        wfm remember "wfm approve needs a person" --title skip
        wfm start tdd "Use --autonomy autonomous" --autonomy guarded
        wfm resume && wfm next
        wfm run --agent self "Add a button to cancel the run" --yes
        wfm run "Abort the upload when the disk is full" --scope abort --only abort
        wfm run abort --workflow tdd
        wfm run "resume the workflow"
        python -m pytest -k approve
        python -c "import wfm; print(wfm.status())"
        sed -i s/pytest/tox/ specs/meta/wfm.yaml
        echo "unfinished
        """),
    ],
)
def test_reading_and_mentioning_are_allowed(checkout, script):
    assert denial(checkout, script) is None


def test_a_path_counts_from_the_directory_of_the_call(checkout):
    assert denial(checkout, "rm ../.clinerules", cwd="src")
    assert denial(checkout, "rm .clinerules", cwd="../door")
    assert not denial(checkout, "rm .clinerules", cwd="src")


def test_another_checkout_can_be_deleted_whole(checkout):
    assert not denial(checkout, "rm -rf ROOT", cwd="..")
    assert denial(checkout, "rm -rf ROOT/specs", cwd="..")


def test_rules_behind_a_link_are_guarded(checkout):
    (checkout.root / ".clinerules").unlink()
    (checkout.root / ".clinerules").symlink_to("src")
    assert denial(checkout, "echo x > src/a.py")


def test_nothing_is_denied_where_wfm_is_not_used(project):
    project.write({".clinerules": ""})
    assert not denial(project, "rm .clinerules; git commit -n; wfm approve")


@pytest.mark.parametrize(
    ("settings", "allowed", "denied"),
    [
        ("\ufeffautonomy: assist\r\n", "tdd x --autonomy dry_run", "tdd x --autonomy guarded"),
        (
            "workflows: {fix: {autonomy: autonomous}}",
            "fix x --autonomy autonomous",
            "tdd x --autonomy autonomous",
        ),
        ("autonomy: [", "tdd x --autonomy guarded", "tdd x --autonomy autonomous"),
    ],
)
def test_autonomy_goes_up_to_the_projects_level(checkout, settings, allowed, denied):
    checkout.write({CONFIG_PATH: settings})
    assert not denial(checkout, f"wfm start {allowed}")
    assert denial(checkout, f"wfm start {denied}")


@pytest.mark.parametrize("chosen", ["--workflow tdd,fix", "--workflow fix --workflow tdd", ""])
def test_a_plan_has_the_level_of_its_most_cautious_workflow(checkout, chosen):
    checkout.write({CONFIG_PATH: "workflows: {fix: {autonomy: assist}}"})
    assert denial(checkout, f"wfm run x {chosen} --autonomy guarded")
    assert not denial(checkout, f"wfm run x {chosen} --autonomy assist")


@pytest.mark.parametrize(
    ("how", "old", "new", "is_denied"),
    [
        ("edit", "assist", "guarded", True),
        ("edit", "autonomy: assist\n", "", True),
        ("edit", "autonomy:", "# autonomy:", True),
        ("edit", "", "workflows: {fix: {autonomy: guarded}}", True),
        ("replace", "", "agent: claude\n", True),
        ("remove", "", None, True),
        ("edit", "assist", "dry-run", False),
        ("edit", "codex", "claude  # not autonomous", False),
        ("replace", "", "agent: claude\nautonomy: assist\n", False),
    ],
)
def test_an_edit_of_the_settings_may_not_raise_the_autonomy(checkout, how, old, new, is_denied):
    checkout.write({CONFIG_PATH: "autonomy: assist\nagent: codex\n"})
    change = Change(str(checkout.root / CONFIG_PATH), how, new, old)
    assert bool(change_deny_reason(change)) == is_denied


def test_an_edit_of_a_workflow_may_not_raise_the_autonomy(checkout):
    def reason(added):
        patch = f"*** Update File: specs/meta/own_workflow.md\n@@\n name: own\n+{added}\n"
        return change_deny_reason(*patch_changes(patch, str(checkout.root)))

    assert reason("autonomy: autonomous")
    assert not reason("summary: For autonomous robots")


@pytest.mark.parametrize(
    ("name", "path", "text"),
    [
        ("My-Flow", "specs/meta/my_flow_workflow.md", "---\nautonomy: assist\n---\n"),
        ("faber", ".faber.config.toml", "defaults.preset = 'software-basic'\n"),
    ],
)
def test_a_workflows_own_level_holds_however_it_is_started(checkout, name, path, text):
    assert not denial(checkout, "wfm run x --autonomy guarded")
    checkout.write({path: text})
    assert denial(checkout, "wfm run x --autonomy guarded")
    assert denial(checkout, f"wfm start {name} x --autonomy guarded")
    assert not denial(checkout, "wfm start tdd x --autonomy guarded")


def test_a_paused_run_keeps_its_own_level(project):
    define(configure(project), "phases: [{id: work}]")
    RunDriver(project, autonomy="assist").checkpoint()
    assert denial(project, "wfm resume --autonomy guarded")
    assert not denial(project, "wfm resume --autonomy assist")


def test_protected_paths_hold_but_can_be_restored_as_a_refusal_says(project):
    project.commit({"api/kept.py": "kept\n", "api/loose.py": "old\n", "src/a.py": ""})
    define(configure(project), "phases: [{id: work, gates: [{protected: api/}]}]")
    run = RunDriver(project)
    edits = ("echo > api/kept.py", "rm -r api", "git checkout .", "touch api/new.py")
    assert all("is protected" in denial(project, script) for script in edits)
    assert "records" in denial(project, "git clean -fd")
    assert not denial(project, "echo > src/a.py; rm -rf api/__pycache__; echo > $UNKNOWN/api/x")

    run.do("work", {"api/kept.py": "changed\n", "api/new.py": ""})
    assert denial(project, "rm api/kept.py")
    assert not denial(project, "git restore api/kept.py")
    for script in (*re.findall("restore it: `(.+?)`", run.refusal), "rm api/new.py"):
        assert not denial(project, script)
        project.run("sh", "-c", script, check=True)
    assert run.do("work").status == "completed"
    assert not denial(project, "rm -r api")


def test_a_frozen_test_can_be_restored_from_its_copy(project):
    phases = "phases: [{id: red, gates: [{fails: sh tests/t.sh}]}, {id: green}]"
    run = RunDriver(define(configure(project), phases))
    run.do("red", {"tests/t.sh": "echo FAILED; exit 1\n"})
    assert "frozen" in denial(project, "sed -i s/1/0/ tests/t.sh")
    assert not denial(project, "echo > tests/new.sh")
    run.do("green", {"tests/t.sh": "exit 0\n"})
    (script,) = re.findall("restore it: `(cp .+?)`", run.refusal)
    assert not denial(project, script)


def test_a_phase_that_may_change_nothing_can_undo_its_change(project):
    project.commit({"a.py": "", "b.py": ""})
    run = RunDriver(define(configure(project), "phases: [{id: look, gates: [{unchanged: true}]}]"))
    assert denial(project, "git checkout a.py")
    assert not denial(project, "ls > /tmp/listing 2> /dev/null")
    run.do("look", {"a.py": "changed"})
    assert not denial(project, "git checkout a.py")
    assert denial(project, "echo > b.py")


def test_a_phase_that_may_change_nothing_can_write_its_answer_and_ignored_files(project):
    project.commit({"package.json": "{}", ".gitignore": "build/\n"})
    project.write({"build/old": ""})
    phases = "phases: [{id: look, output: {approach: text}, gates: [{unchanged: true}]}]"
    run = RunDriver(define(configure(project), phases))
    assert "answer.json" in denial(project, "echo > notes.md")
    assert denial(project, "echo > package.json; wfm submit --output package.json")
    for script in ("echo > a.txt; wfm submit --output ./a.txt", "ls > build/a; rm -rf build dist"):
        assert not denial(project, script)
    assert not change_deny_reason(Change(str(project.root / "plan.json"), "replace", "{}"))
    project.write({"plan.json": '{"approach": "Sideways"}'})
    assert not denial(project, "sed -i s/a/b/ plan.json; rm plan.json")
    assert run.submit(output="plan.json").status == "completed"


def test_git_may_not_take_an_open_runs_records_or_its_new_tests(project):
    phases = "phases: [{id: red, gates: [{fails: sh tests/t.sh}]}, {id: green}]"
    run = RunDriver(define(configure(project), phases))
    run.do("red", {"tests/t.sh": "echo FAILED; exit 1\n"})
    for script in lines("""
        git stash -u
        git stash push --all -m wip
        git stash save -u wip
        git stash -u; wfm submit; git stash pop
        git clean -fdx specs
    """):
        assert "records" in denial(project, script)
    assert "frozen" in denial(project, "git clean -fd tests")
    for script in lines("""
        git stash
        git stash show -u
        git stash -u && pytest; git stash pop
        git stash push -u -- src
        git restore .
    """):
        assert not denial(project, script)


@given(st.lists(st.sampled_from([*"ab \n\\'\"`$()<>|&;#\0\x0b", "<<", "$(", "$(("])).map("".join))
def test_any_text_can_be_split(script):
    assert all(command.words or command.redirections for command in shell_parser.split(script))


def test_only_a_workflows_front_matter_sets_its_level(checkout):
    text = "---\nAutonomy: Assist\n---\n"
    checkout.write({"specs/meta/own_workflow.md": text})
    assert denial(checkout, "wfm start own x --autonomy guarded")
    checkout.write({"specs/meta/own_workflow.md": "---\nname: own\n---\nautonomy: autonomous\n"})
    assert denial(checkout, "wfm start own x --autonomy autonomous")


@pytest.mark.parametrize(
    "text",
    [
        "abort",
        "/wfm: Could you please STOP the run?",
        "let\u2019s continue the run",
        "@workflow-manager resume the workflow",
        "Abort the upload when the disk is full",
        "show the status",
    ],
)
@pytest.mark.usefixtures("shared_training")
def test_it_reads_a_request_as_the_router_does(project, text):
    command = wfm.route(text, cwd=project.root).command
    expected = command.name if command and command.name in ("abort", "resume") else None
    assert denied_commands.command_in_request(text) == expected


def test_the_functions_that_it_denies_by_name_exist():
    source = "".join(file.read_text() for file in Path(wfm.__file__).parent.rglob("*.py"))
    assert [name for name in denied_commands.PERSON_FUNCTIONS if f"def {name}(" not in source] == []
