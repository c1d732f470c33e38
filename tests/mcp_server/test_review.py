from forges.fake_gitlab import FakeGitLab
from forges.review_contract import FILE, replies, suggestion, under_review

from wfm.paths import CONFIG_PATH

from helpers.projects import VERIFY


def test_implement_takes_a_review_and_replies_only_if_asked(
    serve, tmp_path, monkeypatch, sealed_environment
):
    with FakeGitLab(tmp_path, monkeypatch) as hosted:
        hosted.project.commit({CONFIG_PATH: f"commands: {{test: {VERIFY}}}"})
        number, _ = under_review(hosted)
        hosted.say_on_line(number, FILE, 2, suggestion("v2 = 22\n"))
        host = serve(hosted.project.root)
        quiet = host.call("implement", review=f"!{number}", yes=True)
        assert (quiet["counts"], replies(hosted, number)) == ({"resolved": 1}, [])
        told = host.call("implement", review=f"!{number}", reply=True, yes=True)
        assert [reply.id for reply in replies(hosted, number)] == [told["reviewed"]["reply"]]
