"""Review threads, and how to read them from each forge's JSON, whether fetched or saved to a file.

The forges differ most in what a line number refers to:

- GitHub keeps the lines and the commit that the comment was made on, as `original_*`.
- GitLab moves a position along with each push until its lines change, and names its commit.
- Gitea's `commit_id` is the commit that last changed the line. The review has the right one.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

Json = dict[str, Any]
Line = Annotated[int, Field(ge=1, lt=2**31)]

_OWN_MARKER = "<!-- wfm"
_MEMBERS = ("OWNER", "MEMBER", "COLLABORATOR")
_REQUESTS_CHANGES = ("CHANGES_REQUESTED", "REQUEST_CHANGES")
_STANDING = (*_REQUESTS_CHANGES, "COMMENTED", "COMMENT")
_VERDICTS = (*_STANDING, "APPROVED", "DISMISSED", "PENDING")


class Note(BaseModel):
    """One comment of a thread."""

    id: int | str
    author: str
    body: str
    is_member: bool = False
    """Whether the forge says that the author belongs to the project, or is an app of it."""


class Place(BaseModel):
    path: str
    first: Line | None = None
    last: Line | None = None
    """The line that the comment is under. `None` for a whole file, and for removed lines."""
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")] | None = None
    """The commit that the lines refer to."""
    hunk: str = ""
    """The diff down to that line, where the forge gives it."""
    has_offsets: bool = False
    """Whether a suggestion names its own lines, counted from `last`, as on GitLab."""


class Thread(BaseModel):
    notes: Annotated[list[Note], Field(min_length=1)]
    """Oldest first."""
    place: Place | None = None
    state: Literal["open", "resolved", "remark"] = "open"
    """A remark is about no file, and neither requests changes nor waits to be resolved."""

    @property
    def name(self) -> str:
        """The id of its finding."""
        return "review-" + re.sub(r"[^A-Za-z0-9_-]", "", str(self.notes[0].id))


def is_review_json(document: Any) -> bool:
    return any(_reader_of(entry) or _is_review(entry) for entry in _entries(document))


def read_threads(document: Any) -> list[Thread]:
    """The threads in any mix of a forge's listings and their pages, without wfm's own comments.

    Raises `ValueError` for an entry that is not as the forge writes it.
    """
    entries = list(_entries(document))
    reviews = list(filter(_is_review, entries))
    threads: dict[object, Thread] = {}
    for number, entry in enumerate(entries, start=1):
        if _is_review(entry):
            continue
        if (read := _reader_of(entry)) is None:
            raise ValueError(f"entry {number} is not a review comment")
        try:
            if found := read(entry, reviews):
                _join(threads, *found)
        except (LookupError, TypeError, AttributeError, ValidationError):
            raise ValueError(f"entry {number} is not as its forge writes it") from None
    every = [*threads.values(), *_summaries(reviews)]
    for thread in every:
        thread.notes = [
            n for n in thread.notes if n.body.strip() and not n.body.startswith(_OWN_MARKER)
        ]
    return [thread for thread in every if thread.notes]


_Found = tuple[object, Thread] | None
"""A thread or a part of one, with a key that its other parts share."""


def _join(threads: dict[object, Thread], key: object, part: Thread) -> None:
    """Not every listing is in order, and pages can repeat an entry."""
    parts = [threads.get(key, part), part]
    notes = list({note.id: note for each in parts for note in each.notes}.values())
    if all(isinstance(note.id, int) for note in notes):
        notes.sort(key=lambda note: note.id)
    first = part if part.notes[0].id == notes[0].id else parts[0]
    is_resolved = any(each.state == "resolved" for each in parts)
    state = "resolved" if is_resolved else first.state
    threads[key] = Thread(notes=notes, place=first.place, state=state)


def _entries(document: Any, depth: int = 0) -> Iterator[Any]:
    """The entries of a listing, of a list of pages, or of GraphQL's answers."""
    if isinstance(document, list) and depth < 3:
        for item in document:
            yield from _entries(item, depth + 1)
    elif (nodes := _within(document, "data", "repository", "pullRequest")) is not None:
        yield from _within(nodes, "reviewThreads", "nodes") or ()
        yield from _within(nodes, "reviews", "nodes") or ()
    else:
        yield document


def _within(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _reader_of(entry: Any) -> Callable[[Json, list[Json]], _Found] | None:
    keys = entry.keys() if isinstance(entry, dict) else set()
    if keys >= {"individual_note", "notes"}:
        return _gitlab_discussion
    if keys >= {"noteable_type", "body"}:
        return _gitlab_note
    if keys >= {"isResolved", "comments"}:
        return _github_thread
    if keys >= {"diff_hunk", "path", "body"}:
        return _gitea_comment if "resolver" in keys else _github_comment
    return None


def _is_review(entry: Any) -> bool:
    if not isinstance(entry, dict) or "path" in entry:
        return False
    is_request = entry.get("state") == "REQUEST_REVIEW"  # Gitea lists these among its reviews.
    return is_request or (entry.get("state") in _VERDICTS and entry.keys() >= {"id", "body"})


def _summaries(reviews: list[Json]) -> Iterable[Thread]:
    """What reviewers wrote about the whole. An approval withdraws its author's earlier words."""
    standing: dict[object, Thread] = {}
    for review in reviews:
        if review["state"] == "APPROVED":
            author = _note(review).author
            standing = {k: t for k, t in standing.items() if t.notes[0].author != author}
        elif review["state"] in _STANDING and review["body"] and not review.get("dismissed"):
            note, is_request = _note(review), review["state"] in _REQUESTS_CHANGES
            standing[note.id] = Thread(notes=[note], state="open" if is_request else "remark")
    return standing.values()


def _note(data: Json) -> Note:
    user = data.get("user") or data.get("author")  # It is null for a deleted account.
    association = data.get("author_association") or data.get("authorAssociation")
    return Note(
        id=data.get("databaseId") or data["id"],
        author=_within(user, "login") or _within(user, "username") or "ghost",
        body=data["body"] or "",
        is_member=association in _MEMBERS or _within(user, "type") == "Bot",
    )


def _github_comment(data: Json, _: list[Json]) -> _Found:
    """REST does not say what is resolved. The adapter adds `is_resolved`."""
    original = "original_" if data.get("original_line") else ""
    place = Place(path=data["path"], hunk=data["diff_hunk"] or "")
    is_new_side = "LEFT" not in (data.get("side"), data.get("start_side"))
    if is_new_side and data.get("subject_type") != "file":
        lines = data.get(f"{original}start_line"), data.get(f"{original}line")
        place = _on_lines(place, *lines, data.get(f"{original}commit_id"))
    state: Any = "resolved" if data.get("is_resolved") else "open"
    thread = Thread(notes=[_note(data)], place=place, state=state)
    return data.get("in_reply_to_id") or data["id"], thread


def _github_thread(data: Json, reviews: list[Json]) -> _Found:
    """GraphQL's form, in which the query decides which fields there are, and on which level."""
    nodes = [node for node in data["comments"]["nodes"] if node.get("state") != "PENDING"]
    if not nodes:
        return None
    both = data | {key: value for key, value in nodes[0].items() if value is not None}
    place = Place(path=both["path"], hunk=both.get("diffHunk") or "")
    is_new_side = "LEFT" not in (both.get("diffSide"), both.get("startDiffSide"))
    # Without its first line, a range would pass for one line.
    if is_new_side and both.get("subjectType") != "FILE":
        if both.get("originalLine") and "originalStartLine" in {*data, *nodes[0]}:
            lines = both.get("originalStartLine"), both["originalLine"]
            place = _on_lines(place, *lines, _within(both, "originalCommit", "oid"))
        elif "startLine" in {*data, *nodes[0]}:
            lines = both.get("startLine"), both.get("line")
            place = _on_lines(place, *lines, _within(both, "commit", "oid"))
    notes = list(map(_note, nodes))
    state: Any = "resolved" if data["isResolved"] else "open"
    return notes[0].id, Thread(notes=notes, place=place, state=state)


def _gitea_comment(data: Json, reviews: list[Json]) -> _Found:
    """`position` is a line of the new file. A reply joins the review that it answers."""
    id = data.get("pull_request_review_id")
    review = next((review for review in reviews if review.get("id") == id), {})
    if review.get("state") == "PENDING":
        return None
    place = Place(path=data["path"], hunk=data["diff_hunk"] or "")
    place = _on_lines(place, None, data["position"], review.get("commit_id"))
    state: Any = "resolved" if data["resolver"] else "open"
    key = id, data["path"], data["position"], data.get("original_position")
    return key, Thread(notes=[_note(data)], place=place, state=state)


def _gitlab_discussion(data: Json, _: list[Json]) -> _Found:
    """Internal notes are left out, as the reply and the commits could quote them."""
    notes = [note for note in data["notes"] if is_public_note(note)]
    if not notes:
        return None
    place, position = None, notes[0].get("position") or {}
    if path := position.get("new_path") or position.get("old_path"):
        start = _within(position, "line_range", "start", "new_line")
        place = Place(path=path, has_offsets=True)
        place = _on_lines(place, start, position.get("new_line"), position.get("head_sha"))
    resolvable = [note for note in notes if note.get("resolvable")]
    state: Any = "remark" if data["individual_note"] and not place else "open"
    if resolvable and all(note.get("resolved") for note in resolvable):
        state = "resolved"
    return notes[0]["id"], Thread(notes=list(map(_note, notes)), place=place, state=state)


def _gitlab_note(data: Json, reviews: list[Json]) -> _Found:
    """The listing of notes does not say which belong together."""
    return _gitlab_discussion({"individual_note": not data.get("type"), "notes": [data]}, reviews)


def _on_lines(place: Place, first: int | None, last: int | None, commit: str | None) -> Place:
    if not last:
        return place
    lines = {"first": min(first or last, last), "last": last, "commit": commit or None}
    return Place(**place.model_dump() | lines)


def is_public_note(note: dict[str, Any]) -> bool:
    """Whether a person wrote this GitLab note for all who can see its issue or merge request."""
    return not (note.get("system") or note.get("internal") or note.get("confidential"))
