"""The survey alone, and then with an agent's judgements."""

import re
import time

import pytest

from helpers.runs import RunDriver, configure

FLOW = "spec_maintenance"


@pytest.fixture
def documented(project, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", f"{int(time.time())} +0000")
    project.commit(
        {
            "README.md": "[a](docs/a.md) [b](docs/b.md)\n",
            "docs/a.md": "# A\n\nThe port is 80.\n\nSee [b](b.md).\n",
            "docs/b.md": "# B\n\nIt sends a fax.\n",
            "src/app.txt": "port 8080\n",
        }
    )
    return project


def judged(**states):
    return [
        {"path": f"docs/{name}.md", "state": state, "code": "src/app.txt", "note": "Line 3."}
        for name, state in states.items()
    ]


@pytest.mark.parametrize("commands", [{}, {"test": "true"}])
def test_with_no_agent_it_shows_the_score_and_its_link_fixes_land(documented, commands):
    configure(documented, **commands)
    twice = "\ufeffSee [b](b.md).\r\nSee [b](b.md).\r\n[gone](gone.md) [gone](gone.md)\r\n"
    documented.commit({"docs/index.md": twice})
    documented.git("mv", "docs/b.md", "docs/fax.md")
    documented.commit()

    shown = documented.wfm("start", FLOW, "check").stdout
    assert "health 86 of 100" in shown
    assert "docs/a.md:5: b.md -> docs/fax.md" in shown
    way = re.search("`--set (.*?)`", shown)[1]

    done = documented.wfm("start", FLOW, "check", "--set", way)
    assert "health: 86" in done.stdout
    assert "docs/index.md:3: gone.md" in done.stdout
    landed = documented.wfm("implement", re.search(r"wfm implement (\S+)", done.stdout)[1], "--yes")
    assert landed.returncode == 0, landed.stdout + landed.stderr
    (branch,) = set(documented.branches()) - {"main"}
    assert b"[b](fax.md)" in documented.show(branch, "docs/a.md"), landed.stdout
    assert b"[b](docs/fax.md)" in documented.show(branch, "README.md")
    assert documented.show(branch, "docs/index.md") == twice.replace("b.md", "fax.md").encode()


@pytest.mark.parametrize("rest", ["", "Or [c](new/it%27s%20x.md).\n"])
def test_a_links_check_passes_only_once_its_target_exists(documented, rest):
    page, target = "-a b.md", "new/it's x.md"
    documented.commit({page: f"[b](docs/b.md)\n{rest}"})
    (documented.root / "new").mkdir()
    documented.git("mv", "docs/b.md", target)
    documented.commit()
    found = RunDriver(documented, FLOW, scope="*.md", agent=False).findings
    (fix,) = (each for each in found if each["file_path"] == page and each.get("suggested_fix"))

    def passes(text):
        return documented.write({page: text}).run("sh", "-c", fix["verify_command"]).returncode == 0

    assert not passes(f"[b](docs/b.md)\n{rest}")
    assert not passes("corrupted")
    assert passes(fixed := f"A new line\n[b{fix['suggested_fix']}\n{rest}")
    (documented.root / target).unlink()
    assert not passes(fixed)


def test_it_says_how_many_documents_it_leaves_out(project):
    project.commit({"README.md": "# A\n"} | {f"docs/{n}.rst": "" for n in range(40)})
    survey = RunDriver(project, FLOW, agent=False).now.results["survey"]
    assert "leaves out 40 documents (.rst)" in survey
    assert "leaves" not in RunDriver(project, FLOW, agent=False, scope="*.md").now.results["survey"]


def test_a_valid_corpus_needs_no_recommendations(documented):
    driver = RunDriver(documented, FLOW)
    prompt = driver.do("alignment", judged=judged(a="aligned", b="aligned")).prompt
    assert not re.search("overlaps|orphans", prompt)
    assert driver.do("cross_spec", issues=[]).status == "completed"
    assert driver.now.results["health"] == 100
    assert driver.findings == []


def test_without_markdown_it_completes_with_no_score(project):
    project.commit({"main.c": ""})
    driver = RunDriver(project, FLOW)
    assert driver.now.results == {"survey": "There is no Markdown to survey."}
    assert driver.findings == []


def test_a_scope_chooses_the_corpus_and_must_match(documented):
    driver = RunDriver(documented, FLOW, scope=["docs/a.md"])
    assert driver.do("alignment", judged=judged(a="unknown")).status == "completed"
    assert driver.now.results["alignment"].startswith("not judged")
    assert (
        "no Markdown file matches nowhere/" in RunDriver(documented, FLOW, scope="nowhere/").refusal
    )


def test_a_judgement_is_complete_and_has_its_evidence(documented):
    driver = RunDriver(documented, FLOW)
    first, second = judged(a="outdated", b="aligned")
    for rows, refusal in [
        ([first], "judged once, and no other; check docs/b.md"),
        ([first, second | {"code": ""}], "has `code`"),
        ([first, second | {"code": "src/none.txt"}], "does not exist"),
        ([first | {"note": ""}, second], "has a `note`; fails for docs/a.md"),
    ]:
        driver.do("alignment", judged=rows)
        assert refusal in driver.refusal
    driver.do("alignment", {"docs/a.md": "Fixed"}, judged=[first, second])
    assert "may not change docs/a.md" in driver.refusal


def test_drift_lowers_the_score_and_needs_a_finding_of_the_agents(documented):
    documented.commit({"docs/a.md": "The port is 80.\n[b](b.md) [x](x.md) [x](x.md) [b](b.md)\n"})
    driver = RunDriver(documented, FLOW)
    driver.do("alignment", judged=judged(a="outdated", b="aligned"))
    assert "docs/a.md,outdated" in driver.do("cross_spec", issues=[]).prompt
    driver.do("recommendations", summary="The broken link is reported already.")
    assert "docs/a.md" in driver.refusal
    fix = {"current_code": "is 80.", "suggested_fix": "is 8080."}
    finding = {"file_path": "docs/a.md", "category": "Documentation", "title": "Port", **fix}
    assert driver.do("recommendations", summary="One.", findings=[finding]).status == "completed"
    assert (driver.now.results["health"], driver.now.results["summary"]) == (77, "One.")
    assert driver.now.results["alignment"] == "1 of 2 specs found to match the code"
    assert [each["title"] for each in driver.findings] == ["Broken link to x.md", "Port"]


def test_the_agent_may_reject_what_the_survey_found(documented):
    documented.commit(
        {"docs/b.md": "# B\n[x](x.md)\n[y](y.md)\n", "docs/CHANGELOG.md": "[z](z.md)\n"}
    )
    driver = RunDriver(documented, FLOW)

    def reject(target):
        id = re.search(rf"- (SPEC-[\d-]+) \S+ Broken link to {target}", driver.now.prompt)[1]
        return [{"id": id, "verdict": "reject", "reason": "The build makes it."}]

    assert "z.md" not in driver.now.prompt
    driver.do("alignment", judged=judged(a="outdated", b="aligned"), verdicts=reject("x.md"))
    assert "y.md" not in driver.now.prompt
    driver.do("cross_spec", issues=[], verdicts=reject("z.md"))
    finding = {"file_path": "docs/a.md", "category": "Documentation", "title": "Port"}
    assert driver.do("recommendations", summary="One.", findings=[finding]).status == "completed"
    assert [each["title"] for each in driver.findings] == ["Broken link to y.md", "Port"]
    assert driver.now.results["health"] == 78  # Half of the specs match, and 5 of 6 links work.


def test_archiving_needs_approval(documented):
    driver = RunDriver(documented, FLOW)
    driver.do("alignment", judged=judged(a="aligned", b="abandoned"))
    driver.do("cross_spec", issues=[])
    finding = {"file_path": "docs/b.md", "category": "Refactor", "title": "Archive it"}
    assert driver.do("recommendations", summary="No fax.", findings=[finding]).status == "waiting"
    assert "Faxes come back" in driver.reject("Faxes come back").prompt
    driver.do("recommendations", summary="Planned.", findings=[finding | {"title": "Mark it"}])
    assert driver.approve().status == "completed"
    assert [each["title"] for each in driver.findings] == ["Mark it"]


def test_a_contradiction_alone_produces_recommendations(documented):
    driver = RunDriver(documented, FLOW)
    driver.do("alignment", judged=judged(a="aligned", b="aligned"))
    issue = {"path": "docs/b.md", "kind": "contradiction", "note": "a.md says otherwise"}
    assert "a.md says otherwise" in driver.do("cross_spec", issues=[issue]).prompt


def test_a_big_corpus_is_sampled_in_batches_with_the_likeliest_drift_first(project, monkeypatch):
    pages = {f"docs/p{n:03}.md": f"# Page\n[x](gone{n}.md)\n" for n in range(300)}
    skipped = {"docs/CHANGELOG.md": "", "docs/a.md": "Status: planned\n"}
    project.commit(pages | skipped | {"docs/z.md": "See `src/app.txt`.", "src/app.txt": "1"})
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2026-02-01T00:00:00Z")
    project.commit({"src/app.txt": "2"})
    driver = RunDriver(project, FLOW, most=10)
    assert len(driver.now.prompt + "".join(driver.now.notices)) < 3000
    first = dict.fromkeys(["z", *(f"p{n:03}" for n in range(7))], "aligned")
    driver.do("alignment", judged=judged(**first))
    assert len(driver.do("alignment", judged=judged(p007="aligned", p008="unknown")).prompt) < 2000
    results = driver.do("cross_spec", issues=[]).results
    assert results["alignment"] == "9 of 9 specs found to match the code; 292 more not judged"
    assert len(driver.findings) > 600
