from helpers.runs import QUICK, Player, configure


def criticise(player, severity="HIGH"):
    player.do("criticise", gaps=[{"title": "Empty input", "severity": severity}])
    return player.now.prompt.partition("note}:")[2].split(",")[0].strip()


def defend(player, gap, files=None):
    gaps = [{"id": gap, "state": "PROPOSED", "note": "Handled"}] if gap else []
    return player.do("defend", files, solution="Second", gaps=gaps)


def judge(player, gap, verdict, comparison):
    verdicts = [{"id": gap, "verdict": verdict, "reason": "I looked"}] if gap else []
    return player.do("judge", verdicts=verdicts, comparison=comparison, reason="Because")


def test_a_worse_version_goes_back_and_the_judge_sees_what_changed(project):
    configure(project.write({"src/old": "old\n"}), test=QUICK)
    player = Player(project, "self_critique")
    assert player.do("create", {"src/a": "BAD\n"}, solution="First").phase == "create"
    player.do("create", {"src/a": "first\n"}, solution="First")
    gap = criticise(player)
    defend(player, None)
    assert "every gap is answered" in player.refusal
    defend(player, gap, {"src/a": "second\n", "src/old": "new\n"})
    diff = (player.folder / ".local/defence.diff").read_text()
    assert "-first\n+second" in diff
    assert "-old\n+new" in diff
    assert "worse than the original" in judge(player, gap, "accept", "worse").prompt
    defend(player, None, {"src/old": "old\n"})
    assert "src/old" not in (player.folder / ".local/defence.diff").read_text()
    assert judge(player, None, "", "better").status == "completed"


def test_a_serious_criticism_that_stands_fails_the_run_at_its_bound(project):
    player = Player(project.write({"a": "uncommitted"}), "self_critique", files="a", returns=1)
    gap = criticise(player)
    for status in ("running", "failed"):
        assert "changed no file" in defend(player, gap).prompt
        assert judge(player, gap, "reject", "same").status == status


def test_valid_work_needs_no_defence(project):
    player = Player(project, "self_critique")
    player.do("create", solution="Use a heap")
    now = player.do("criticise", gaps=[])
    assert (now.status, now.results["solution"]) == ("completed", "Use a heap")
