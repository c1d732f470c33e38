"""GitHub: github.com, Enterprise Cloud on ghe.com, and Enterprise Server."""

from types import MappingProxyType
from urllib.parse import quote

from wfm.forges.address import Address
from wfm.forges.api import Json, ignore, unless
from wfm.forges.hub import Hub
from wfm.forges.protocol import Comment, ForgeError, MergeMethod
from wfm.forges.site import Site


class GitHub(Hub):
    name = "GitHub"
    full_page = MappingProxyType({"per_page": 100})

    def __init__(self, site: Site) -> None:
        super().__init__(site, api_root(site.server), f"repos/{site.project}")

    def delete_branch(self, branch: str) -> None:
        try:
            self._api.change("DELETE", f"{self._project}/git/refs/heads/{quote(branch)}", ignore)
        except ForgeError:
            # 422 is the answer both for one that is gone and for one that is protected.
            with unless(404):
                self._api.get(f"{self._project}/git/ref/heads/{quote(branch)}", ignore)
                raise

    def _ask_who(self) -> str:
        with unless(403):
            return super()._ask_who()
        # The token of an Actions job or of an app is no user's, and only GraphQL names it.
        # That is beside `/api/v3` on a server, and at the top elsewhere.
        return self._api.change(
            "POST",
            "../graphql",
            lambda answer: str(answer["data"]["viewer"]["login"]),
            query="{ viewer { login } }",
        )

    def _merge(self, number: int, method: MergeMethod, commit: str) -> None:
        path = f"{self._project}/pulls/{number}/merge"
        self._api.change("PUT", path, ignore, merge_method=method, sha=commit)

    def _branch(self, head: Json) -> str:
        return str(head["ref"])

    def _by_head(self, head: str | None) -> Json:
        if head is None:
            return {}
        # Asked, since the remote may still have the name from before a transfer.
        owner = self._api.get(self._project, lambda project: project["owner"]["login"])
        return {"head": f"{owner}:{head}"}

    def _line_comments(self, number: int) -> list[Comment]:
        path = f"{self._project}/pulls/{number}/comments"
        return self._api.pages(path, lambda given: self._note(given, number), **self.full_page)


def api_root(server: Address) -> str:
    if server.host == "github.com" or server.host.endswith(".ghe.com"):
        return f"https://api.{server.host}"
    return f"{server.url}/api/v3"
