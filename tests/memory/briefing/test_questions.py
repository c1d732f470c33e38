import pytest

import wfm
from wfm.memory.bank import Bank
from wfm.memory.briefing import sources

QUESTIONS = ("What this is", "How to test", "In progress", "Next", "Rules")


def pad(count, name):
    return "".join(f"- Detail {n} of {name}, which nobody needs first.\n" for n in range(count))


def adopt(project, files):
    project.commit({f"memory-bank/{name}.md": text for name, text in files.items()})
    wfm.init()
    wfm.save()


def test_a_large_bank_gives_its_answers_and_not_its_endings_or_archives(repo, briefed):
    job = f"# Job\n\n## Work\n{pad(30, 'work')}\n## Next Steps\nOBSOLETE: never mind, build it.\n"
    adopt(
        repo,
        {
            "projectbrief": "# Brief\n\n## 1. Name\nLedger\n\n## 2. Zweck\nPURPOSE: ledgers.\n"
            f"{pad(8, 'scope')}\n## 3. Beteiligte\nTAIL: the office team.\n",
            "techContext": f"# Tech\n\n## Libraries\n{pad(200, 'libs')}\n## Testing\n"
            "TESTCMD: make check DB=memory\n\n## Performance\nTAIL: static files are cached.\n",
            "activeContext": "# Active\n\n## Current focus\nIdle. Job 9 is finished.\n",
            "critical-requirements": "# Critical\n\n## Mandatory\nHARDRULE: never query without a "
            f"date filter.\n{pad(8, 'rule')}\n## Checklist\n{pad(12, 'list')}",
            "guide": "NEVER skip projectbrief.md techContext.md progress.md activeContext.md TAIL",
            "templates/task": "## Rules\nNever leave this TAIL blank.\n",
            **{f"archive/job-{n}": job for n in range(9)},
        },
    )
    parts = briefed()
    assert "PURPOSE" in parts["What this is"]
    assert "TESTCMD" in parts["How to test"]
    assert "Idle" in parts["In progress"]
    assert "HARDRULE" in parts["Rules"]
    assert "Next" not in parts
    text = "".join(parts.values())
    assert ("TAIL" in text, "OBSOLETE" in text, len(text) < 5000) == (False, False, True)
    assert text.index("critical-requirements") < text.index("archive/job")


HEADINGS = {
    "English": ("Overview", "Current focus", "Recent changes", "Next steps", "Never"),
    "Japanese": ("概要", "現在のフォーカス", "最近の変更", "次のステップ", "禁止:"),
    "Russian": ("Обзор", "Текущая задача", "Недавние изменения", "Следующие шаги", "Нельзя"),
    "one with no word list": ("Yleiskuva", "Työn alla", "Muutokset", "Seuraavaksi", "⛔"),
}


@pytest.mark.parametrize("budget", [3000, 9000])
@pytest.mark.parametrize("language", HEADINGS)
def test_each_question_has_room_however_long_the_others_are(repo, briefed, language, budget):
    about, now, done, later, never = HEADINGS[language]
    adopt(
        repo,
        {
            "projectbrief": f"# B\n## {about}\nANSWER0\n{pad(200, 'a')}",
            "techContext": f"# T\n{pad(200, 'b')}## B\n```\nmake run\nmake test ANSWER1\n```\n",
            "activeContext": f"# A\n## {now}\nANSWER2\n{pad(200, 'c')}## {done}\n{pad(200, 'd')}"
            f"## {later}\n- [x] FINISHED\n- ANSWER3\n{pad(200, 'e')}",
            "systemPatterns": f"# S\n## A\n{pad(200, 'f')}## B\n- {never} ANSWER4\n",
        },
    )
    parts = briefed(budget=budget)
    assert [f"ANSWER{n}" in parts[title] for n, title in enumerate(QUESTIONS)] == [True] * 5
    assert "FINISHED" not in parts["Next"]


def test_labels_in_a_file_without_headings_are_understood(repo, briefed):
    context = "Current work focus: parsing.\n\nRecent changes: lexing.\n\nNext steps: printing.\n"
    adopt(repo, {"brief": "A compiler.\n", "context": context, "tech": "Python.\n"})
    parts = briefed()
    assert ("parsing" in parts["In progress"], "lexing" in parts["In progress"]) == (True, False)
    assert "printing" in parts["Next"]


def test_words_that_only_look_like_an_answer_are_passed_over(repo, briefed):
    context = (
        "## Rules\n- Use tabs.\n## Focus\nParsing.\n## Done\n- **Remaining bugs**: all fixed\n"
    )
    tech = f"{pad(20, 'a')}- JWT, to verify users\n- `./gradlew --offline testDebugUnitTest`\n"
    adopt(repo, {"brief": "A compiler.\n", "context": context, "tech": tech})
    parts = briefed()
    assert ("gradlew" in parts["How to test"], "JWT" in parts["How to test"]) == (True, False)
    assert ("Use tabs" in parts["Rules"], "Next" in parts) == (True, False)


def test_rules_and_decisions_outlast_any_number_of_newer_notes(banked, briefed):
    wfm.remember("Never use float in `money.py`; use Decimal.")
    decision = wfm.remember("Round once per cart", decision=True)
    wfm.remember("Use a queue", status="rejected")
    wfm.save()
    banked.commit({f".cline/notes/n{n}.md": f"Page {n} loads fifty rows.\n" for n in range(300)})
    parts = briefed()
    assert "Never use float" in parts["Rules"]
    assert parts["Decisions"].strip() == f"Round once per cart [decision {decision.id}]"
    assert 0 < "".join(parts.values()).count("loads fifty rows") <= 6


def test_a_line_added_to_wfms_rules_is_a_rule_of_the_project(banked, briefed):
    rules = (banked.root / ".cline/rules.md").read_text()
    banked.commit({".cline/rules.md": f"{rules}9. Speak French.\n"})
    parts = briefed()
    assert ("Speak French" in parts["Rules"], "Memory first" in parts["Rules"]) == (True, False)
    assert "Memory first" in parts["How to work here"]


def test_the_starter_plan_is_no_next_step_but_what_is_added_to_it_is(banked, briefed):
    assert "Next" not in briefed()
    [plan] = (banked.root / ".cline/plans").iterdir()
    plan.write_text(plan.read_text().replace("## Steps\n", "## Steps\n\n- [ ] Sell coffee.\n"))
    steps = [line for line in briefed()["Next"].split("\n") if line.startswith("-")]
    assert steps == ["- [ ] Sell coffee."]


def test_an_old_focus_is_said_to_be_old_though_wfm_has_rewritten_its_block(
    banked, briefed, monkeypatch
):
    monkeypatch.setattr(sources, "OLD_AFTER_COMMITS", 4)
    context = ".cline/core/activeContext.md"
    banked.commit({context: "## Current focus\nParsing.\n"})
    wfm.set_focus("Lexing")
    wfm.save()
    assert "(old" not in briefed()["In progress"]
    for n in range(3):
        banked.commit({f"src/{n}.py": ""})
    wfm.session_end("Idle", next_steps="Rest")
    wfm.save()
    old = briefed()["In progress"].split("\n")
    assert [line[:11] for line in old if "4 commits ago" in line] == ["Focus (old:"]
    assert [line[:11] for line in old if "5 commits ago" in line] == ["From .cline"]
    monkeypatch.setattr(sources, "_MAX_COUNTED", 4)
    (Bank.open().cache / "written-in.json").unlink()
    assert briefed(budget=8999)["In progress"].count("at least 4 commits ago") == 2
    banked.write({context: "## Current focus\nPrinting.\n"})
    assert "(old" not in briefed()["In progress"]
