"""`wfm comments` pushes a run's branch, which the pre-commit hook must see first."""

from wfm.extras.issue_comments.answer import answer_comments

from helpers.delivery import Delivery


def test_work_that_the_hook_rejects_is_not_pushed(github):
    shop = Delivery(github)
    shop.settle({".faber.config.toml": 'workflow.phases = ["build", "release"]\n'})
    shop.issue()
    shop.project.hook("pre-commit", "! git diff --cached | grep -q hunter2")

    def pushed(comment, build):
        shop.script(build=f"""{build}; echo '{{"ask": "More?"}}'""")
        shop.say(1, comment)
        assert [c.status for c in answer_comments(cwd=shop.root).comments] == ["waiting"]
        return bool(shop.project.git("for-each-ref", "refs/remotes/origin/wfm"))

    assert not pushed("/wfm run", "echo hunter2 > src/hello.txt")
    assert any("is not pushed" in post for post in shop.posts(1))
    assert pushed("/wfm answer No", "echo hello > src/hello.txt")
    pushed("/wfm answer No", "echo hunter2 > src/other.txt")
    pushed("/wfm answer No", "echo fine > src/other.txt")
    history = shop.project.git("log", "-p", "--remotes=origin/wfm", "--", "src")
    assert ("+fine" in history, "hunter2" in history) == (True, False)
