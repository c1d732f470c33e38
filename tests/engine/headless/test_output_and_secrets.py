"""What `wfm run` commits of its commands' output and its agent's words."""

from helpers.headless_runs import prompts_sent, run_headless
from helpers.runs import configure, define

FLOW = 'phases: [{id: a, attempts: 3, gates: [passes: "{{ commands.test }}"]}]'


def test_the_users_env_files_are_masked_and_output_stays_here(project):
    test = "printf '%s-%s\\n' printed only; echo error: not done; test -e done"
    define(configure(project.write({".gitignore": ".env*\n"}), test=test), FLOW)
    project.write({".env.local": "ANY=made4Up9Value2x\n"})
    second_try = 'if [ -e "$OUT/tried" ]; then touch done; else touch "$OUT/tried"; fi'
    now = run_headless(project, {"a": f"{second_try}; echo I used made4Up9Value2x"})
    assert now.status == "completed"
    assert "printed-only" in prompts_sent(project, "a")
    objects = project.run("git", "cat-file", "--batch-all-objects", "--batch").stdout
    assert b"I used [masked]" in objects
    assert b"made4Up9Value2x" not in objects
    assert b"printed-only" not in objects
    project.wfm("dashboard", "--out", "../page.html")
    assert "printed-only" in (project.root.parent / "page.html").read_text()
