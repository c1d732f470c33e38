"""Shell scripts as the agent of `wfm run`."""

import json

import wfm


def agent(project, name="agent", **scripts):
    """Does each phase with a script, and keeps each prompt beside the repository."""
    cases = "".join(f"{phase}) {script} ;;\n" for phase, script in scripts.items())
    out = project.root.parent
    text = f'OUT={out}\ncat >> "$OUT/$WFM_PHASE.prompts"\ncase $WFM_PHASE in\n{cases}esac\n'
    (out / name).write_text(text)
    return f"cmd:sh {out / name}"


def prompts_sent(project, phase):
    return (project.root.parent / f"{phase}.prompts").read_text()


def run_headless(project, scripts, **options):
    return wfm.run(
        "Do it", workflow="flow", agent=agent(project, **scripts), cwd=project.root, **options
    )


def run_json(project, *args):
    done = project.wfm(*args, "--json")
    return done.returncode, json.loads(done.stdout)
