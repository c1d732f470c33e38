"""A repository on a forge, as tests see it. Gitea and the fakes offer the same."""

import contextlib
import itertools
import os

from wfm.forges import find_forge

from helpers.projects import Project

BOT, MAINTAINER, OUTSIDER = "wfm-bot", "maintainer", "outsider"


class Hosted:
    """`project` is a clone with one commit on main, and the bot's token is in the environment.

    The bot and the maintainer have write access, and the outsider has none. Each kind adds
    `add_issue(title, body, labels, by)`, which gives the number, `say_on_pull(number, body, by)`,
    `review(number, body, by)` and `protect(branch)`. For reviews it adds `propose(clone, fork)`,
    `push_to_pull(number, clone)`, `say_on_line(number, path, line, body, by, old_side)`, which
    gives the comment's id, `say_in_thread(number, id, body, by)` and `resolve(number, id)`.
    """

    def __init__(self, url, tokens, folder, monkeypatch):
        self.url, self.tokens, self._folder, self._clones = url, tokens, folder, itertools.count()
        monkeypatch.setenv("WFM_FORGE_TOKEN", tokens[BOT])
        self.project = Project.create(folder / "hosted")
        self.project.git("remote", "add", "origin", url)
        self.project.commit({"README.md": "A project.\n"})
        self.push()

    @property
    def forge(self):
        return self.forge_of(BOT)

    def forge_of(self, user):
        """For acting as somebody: `hosted.forge_of(MAINTAINER).close_pull(1)`."""
        with self._token_of(user):
            forge = find_forge(self.project.root)
            assert forge.remote.login.secret == self.tokens[user]
        return forge

    def push(self, branch="main", project=None):
        """As the maintainer, from HEAD."""
        project = project or self.project
        project.git(*self._as(MAINTAINER), "push", "-q", "origin", f"HEAD:refs/heads/{branch}")

    def pull(self, project=None):
        (project or self.project).git(
            *self._as(MAINTAINER), "pull", "-q", "--ff-only", "origin", "main"
        )

    def clone(self, *options):
        """A fresh one, as CI makes: `hosted.clone("--depth=1")`."""
        root = self._folder / f"clone{next(self._clones)}"
        self.project.git(*self._as(MAINTAINER), "clone", "-q", *options, self.url, str(root))
        return Project(root)

    def merge(self, number, method="merge"):
        forge = self.forge_of(MAINTAINER)
        return forge.merge_pull(number, method, forge.remote.tip(forge.pull(number).head))

    def close(self, number, why=None):
        if why:
            self.say_on_pull(number, why)
        self.forge_of(MAINTAINER).close_pull(number)

    def _as(self, user):
        helper = f"!f() {{ echo username={user}; echo password={self.tokens[user]}; }}; f"
        return "-c", "credential.helper=", "-c", f"credential.helper={helper}"

    @contextlib.contextmanager
    def _token_of(self, user):
        before = dict(os.environ)
        os.environ["WFM_FORGE_TOKEN"] = self.tokens[user]
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)
