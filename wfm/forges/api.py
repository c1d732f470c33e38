"""The base of the REST adapters: paging, rate limits, retries and probing.

Every request goes to the API's own origin, wherever a redirect or a `Link` header points.
"""

import contextlib
import ssl
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Any, ClassVar, TypeVar
from urllib.parse import quote

import httpx2

from wfm.errors import InputError
from wfm.forge_table import FORGES
from wfm.forges import text
from wfm.forges.base import Comment, Forge, ForgeError, MergeMethod, PullRequest
from wfm.forges.site import Address, Site, load_adapter
from wfm.forges.threads import Thread, read_threads
from wfm.git.remote import Login, Remote
from wfm.text import one_line

TIMEOUT_SECONDS = 30.0
MAX_WAIT_SECONDS = 120
MAX_PAGES = 1000
_RETRY_DELAYS = (1, 2, 4)
_MAX_REDIRECTS = 5
_PROBE_SECONDS = 10
_HINTS = {
    401: "the token is wrong or has expired: make a new one",
    403: "give the token write access to the repository, its issues and its pull requests",
    404: "check the number and the remote, and that the token may see this repository",
}

T = TypeVar("T")
Json = dict[str, Any]
sleep = time.sleep

_MERGE_DELAYS = (1, 2, 4, 8)


class NoAnswerError(ForgeError):
    """The forge did not answer, so the request may or may not have taken effect."""


class Api:
    """An authenticated client. Each call takes a function that parses the response."""

    def __init__(self, site: Site, root: str, authorization: Callable[[Login], str]) -> None:
        self._site, self._root, self._authorization = site, root, authorization

    def require_token(self) -> None:
        if self._site.login is None:
            raise self._site.no_token()

    def get(self, path: str, read: Callable[[Any], T], **query: Any) -> T:
        return self._read(self._send_with_retries("GET", self._url(path, query)), read)

    def pages(self, path: str, read: Callable[[Json], T | None], **query: Any) -> list[T]:
        """Every item of a listing, except those for which `read` returns `None`."""
        url, found, seen = self._url(path, query), list[T](), 0
        for number in range(1, MAX_PAGES + 1):
            response = self._send_with_retries("GET", url)
            page = self._read(response, lambda items: [read(item) for item in items or ()])
            found += [item for item in page if item is not None]
            seen, total = seen + len(page), response.headers.get("x-total-count", "")
            # GitLab takes what the user may not see out of a page, which can leave it empty.
            if "next" in response.links:
                # Only the query: behind a proxy, a forge often has a wrong idea of its own address.
                url = url.copy_with(query=httpx2.URL(response.links["next"]["url"]).query)
            elif page and total.isdecimal() and seen < int(total):
                # Gitea's listings of comments and reviews give a count, and no link.
                url = url.copy_set_param("page", number + 1)
            else:
                return found
        raise ForgeError(f"{self._site.url} lists more than {MAX_PAGES:,} pages of {path}")

    def change(self, method: str, path: str, read: Callable[[Any], T], **body: Any) -> T:
        """Send an idempotent request, with retries."""
        self.require_token()
        return self._read(self._send_with_retries(method, self._url(path), body or None), read)

    def create(
        self, path: str, read: Callable[[Json], T], find: Callable[[], T | None], **body: Any
    ) -> T:
        """POST once. With no answer, repeat it only if `find` keeps failing to see the result."""
        self.require_token()
        url = self._url(path)
        with contextlib.suppress(NoAnswerError):
            return self._read(self._send("POST", url, body), read)
        for pause in _RETRY_DELAYS:
            sleep(pause)
            if found := find():
                return found
        return self._read(self._send("POST", url, body), read)

    def _send_with_retries(
        self, method: str, url: httpx2.URL, body: Json | None = None
    ) -> httpx2.Response:
        for pause in _RETRY_DELAYS[:-1]:
            with contextlib.suppress(NoAnswerError):
                return self._send(method, url, body)
            sleep(pause)
        return self._send(method, url, body)

    def _send(self, method: str, url: httpx2.URL, body: Json | None) -> httpx2.Response:
        waited = 0.0
        while True:
            response = self._follow(method, url, body)
            if (wait := _rate_limit_wait(response)) is None:
                break
            if (waited := waited + wait) > MAX_WAIT_SECONDS:
                raise ForgeError(
                    f"{self._site.server.origin} is limiting requests",
                    f"try again in {max(1, round(wait / 60))} min",
                    status=429,
                )
            sleep(wait)
        if response.is_success:
            return response
        status = response.status_code
        if status in _HINTS and self._site.login is None:
            hint = self._site.no_token().hint
        else:
            hint = _HINTS.get(status, "try again later" if status >= 500 else None)
        raise (NoAnswerError if status >= 500 else ForgeError)(
            f"{self._site.server.origin} answered {status} to {method} {url.path}: "
            + self._redact(_error_message(response)),
            hint,
            status=status,
        )

    def _follow(self, method: str, url: httpx2.URL, body: Json | None) -> httpx2.Response:
        """Send a request, following redirects on the same origin, as for a renamed repository."""
        for _ in range(_MAX_REDIRECTS):
            try:
                response = self._client.request(method, url, json=body)
            except httpx2.RequestError as error:
                cause = self._redact(str(error) or type(error).__name__)
                raise NoAnswerError(
                    f"no answer from {self._site.server.origin}: {cause}",
                    "check the network, and try again",
                ) from None
            if not response.has_redirect_location:
                return response
            there = url.join(response.headers["location"])
            if (there.scheme, there.netloc) != (url.scheme, url.netloc):
                break
            url = there
        raise ForgeError(
            f"{self._site.server.origin} redirects to {self._redact(there.host)}",
            f"if the project has moved: `git remote set-url {self._site.remote_name} URL`",
        )

    def _read(self, response: httpx2.Response, read: Callable[[Any], T]) -> T:
        try:
            return read(response.json() if response.content else None)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ForgeError(
                f"{response.url.copy_with(query=None)} does not answer as {self._site.kind} does",
                "check `forge` in the settings, and any proxy in between",
            ) from None

    def _url(self, path: str, query: Mapping[str, Any] | None = None) -> httpx2.URL:
        data = {name: value for name, value in (query or {}).items() if value is not None}
        return httpx2.URL(f"{self._root}/").join(path).copy_merge_params(data)

    def _redact(self, text: str) -> str:
        login = self._site.login
        return one_line(text.replace(login.secret, "[masked]") if login else text, 300)

    @cached_property
    def _client(self) -> httpx2.Client:
        login = self._site.login
        headers = {"Authorization": self._authorization(login)} if login else {}
        # A proxy could read a token that goes over plain HTTP.
        return make_client(headers, by_proxy=not login or self._root.startswith("https:"))


class RestForge(Forge, ABC):
    """The base of every adapter. Its class members describe the forge before one is contacted."""

    probe_path: ClassVar[str]
    """A path that answers without a token, in a way that `recognizes` can tell apart."""
    compare_path: ClassVar[str] = "compare"
    pull_refs: ClassVar[str] = "refs/pull"
    has_subgroups: ClassVar[bool] = False
    """Whether a project's path can have more than two parts."""
    accepts_passwords: ClassVar[bool] = False
    unusable_users: ClassVar[tuple[str, ...]] = ()
    """Users in a remote's URL whose password is not worth trying."""
    login_command: ClassVar[str] = ""
    """The command after which `cli_login` finds a token."""

    @staticmethod
    @abstractmethod
    def recognizes(response: httpx2.Response) -> bool:
        """Whether this response to `probe_path` comes from this kind of forge."""

    @staticmethod
    @abstractmethod
    def token_variables(site: Site) -> Sequence[str]:
        """The token variables that may be sent to `site`, which may be another kind of forge."""

    @staticmethod
    def cli_login(site: Site) -> Login | None:
        """The token that the forge's command-line tool has stored."""
        return None

    @staticmethod
    def unused_token_error(site: Site) -> InputError | None:
        """An error that explains why a token in the environment is not sent to `site`."""
        return None

    @staticmethod
    @abstractmethod
    def _paths(site: Site) -> tuple[str, str]:
        """The API's root URL, and the project's path under it."""

    def __init__(self, site: Site) -> None:
        root, self._project = self._paths(site)
        self.url, self._site = site.url, site
        self._api = Api(site, root, self._authorization)
        self._me: str | None = None

    @property
    def remote(self) -> Remote:
        return self._site.remote

    def compare_url(self, base: str, head: str) -> str:
        return f"{self.url}/{self.compare_path}/{quote(base)}...{quote(head)}"

    def me(self) -> str:
        self._api.require_token()
        self._me = self._me or self._fetch_user()
        return self._me

    def default_branch(self) -> str:
        stated = self._site.default_branch
        return stated or self._api.get(self._project, lambda found: str(found["default_branch"]))

    def require_push(self, commit: str, branch: str) -> None:
        self.me()
        self.remote.try_push(commit, branch)

    def threads(self, number: int) -> list[Thread]:
        try:
            return read_threads(self._review_entries(number))
        except ValueError:
            raise ForgeError(
                f"{self.url} does not list review comments as {self.name} does",
                "check `forge` in the settings, and any proxy in between",
            ) from None

    def pull_ref(self, number: int) -> str:
        return f"{self.pull_refs}/{number}/head"

    def merge_pull(self, number: int, method: MergeMethod, commit: str) -> PullRequest:
        pauses = iter(_MERGE_DELAYS)
        while True:
            try:
                self._merge(number, method, commit)
                return self.pull(number)
            except ForgeError as error:
                if error.status not in (405, 406, 409, 422):
                    raise
                # If the response to a merge was lost, the retry is refused.
                if (pull := self.pull(number)).state == "merged":
                    return pull
                # Soon after a push, a forge refuses until it has worked out whether it can merge.
                if pull.state == "closed" or (pause := next(pauses, None)) is None:
                    error.hint = f"see {pull.url} for conflicts, new commits, checks and reviews"
                    raise
                sleep(pause)

    def _create_pull(self, path: str, head: str, base: str, /, **fields: Any) -> PullRequest:
        def find() -> PullRequest | None:
            return next((p for p in self.pulls(head, only_open=True) if p.base == base), None)

        try:
            return self._api.create(path, self._parse_pull, find, **fields)
        except ForgeError as error:
            if error.status in (409, 422) and (existing := find()):
                return existing
            raise

    def _create_comment(self, path: str, issue: int, body: str, on_pull: bool) -> Comment:
        self._api.require_token()
        body = text.truncate(body)
        before = {comment.id for comment in self.comments(issue, on_pull=on_pull)}

        def find() -> Comment | None:
            new = (c for c in self.comments(issue, on_pull=on_pull) if c.id not in before)
            return next((c for c in new if c.body.split() == body.split()), None)

        return self._api.create(
            path, lambda made: self._parse_comment(made, issue), find, body=body
        )

    def _parse_own_pull(self, data: Json) -> PullRequest | None:
        return None if (pull := self._parse_pull(data)).is_from_fork else pull

    def _authorization(self, login: Login) -> str:
        return f"Bearer {login.secret}"

    @abstractmethod
    def _fetch_user(self) -> str: ...

    @abstractmethod
    def _review_entries(self, number: int) -> list[Json]:
        """The forge's own JSON of a pull request's reviews and their comments."""

    @abstractmethod
    def _merge(self, number: int, method: MergeMethod, commit: str) -> None: ...

    @abstractmethod
    def _parse_pull(self, data: Json) -> PullRequest: ...

    @abstractmethod
    def _parse_comment(self, data: Json, number: int) -> Comment: ...


def make_client(headers: Mapping[str, str], *, by_proxy: bool = True) -> httpx2.Client:
    return httpx2.Client(
        headers={"User-Agent": "wfm", "Accept": "application/json", **headers},
        timeout=TIMEOUT_SECONDS,
        verify=_ssl_context(),
        trust_env=by_proxy,
        # Nobody closes this client, so it holds no connection open.
        limits=httpx2.Limits(max_keepalive_connections=0),
    )


@contextlib.contextmanager
def suppress_status(*statuses: int) -> Iterator[None]:
    """Suppress a `ForgeError` with one of these HTTP statuses."""
    try:
        yield
    except ForgeError as error:
        if error.status not in statuses:
            raise


def ignore(answer: object) -> None:
    """A response parser that discards the response."""


def identify(candidates: Iterable[tuple[str, Address]]) -> tuple[str, Address] | None:
    """The first pair of a kind and a server that answers as that kind. No token is sent."""
    with make_client({}) as client:
        for kind, server in candidates:
            adapter = load_adapter(kind)
            try:
                response = client.get(f"{server.url}/{adapter.probe_path}", timeout=_PROBE_SECONDS)
                if response.is_server_error:
                    response.raise_for_status()
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                raise ForgeError(
                    f"cannot tell what forge {server.origin} is: {one_line(str(error), 100)}",
                    f"try again, or set `forge` to {', '.join(FORGES)} or none in the settings",
                ) from None
            if adapter.recognizes(response):
                return kind, server
    return None


def json_object(response: httpx2.Response) -> Json:
    """The body, or an empty object if it is not a JSON object."""
    try:
        return dict(response.json())
    except (ValueError, TypeError):
        return {}


def read_comment(data: Json, number: int, author: str) -> Comment:
    created = datetime.fromisoformat(data["created_at"])
    updated = datetime.fromisoformat(data.get("updated_at") or data["created_at"])
    is_updated = (updated - created).total_seconds() >= 1
    return Comment(data["id"], number, author, data.get("body") or "", created, is_updated)


def oldest_first(comments: Iterable[Comment], since: datetime | None = None) -> list[Comment]:
    """Sort the comments created `since`. Forges filter by the last edit, some in whole seconds."""
    start = since and since.astimezone(UTC).replace(microsecond=0)
    wanted = {c for c in comments if c.body.strip() and (start is None or c.created >= start)}
    return sorted(wanted, key=lambda comment: (comment.created, comment.id))


def newest_first(pulls: Iterable[PullRequest], head: str | None) -> list[PullRequest]:
    """Sort pull requests without duplicates, which arise if a listing changes while it is read."""
    wanted = {pull.number: pull for pull in pulls if head in (None, pull.head)}
    return [wanted[number] for number in sorted(wanted, reverse=True)]


def format_timestamp(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None


@cache
def _ssl_context() -> ssl.SSLContext:
    """The shared TLS context. Loading the certificates takes longer than most requests."""
    return httpx2.create_ssl_context()


def _rate_limit_wait(response: httpx2.Response) -> float | None:
    """The seconds to wait, if this is a rate limit. GitHub also signals one with 403."""
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if (after := headers.get("retry-after", "")).isdecimal():
        return max(1, int(after))
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(1, int(reset) + 1 - time.time())
    return 60 if response.status_code == 429 or "rate limit" in response.text.lower() else None


def _error_message(response: httpx2.Response) -> str:
    with contextlib.suppress(ValueError, AttributeError, TypeError):
        body = response.json()
        main = body.get("message") or body.get("error_description") or body.get("error") or []
        parts = [*(main if isinstance(main, list) else [main]), *(body.get("errors") or ())]
        words = [part.get("message", part) if isinstance(part, dict) else part for part in parts]
        return "; ".join(map(str, words)) or response.reason_phrase
    return response.reason_phrase
