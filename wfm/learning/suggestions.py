"""Suggests what to run next, from the history and from what has been committed since."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from wfm import cache, user_dirs, yamlfile
from wfm.engine.reports.digest import RunDigest
from wfm.engine.workflow_run import Cwd
from wfm.errors import WfmError
from wfm.git.history import changed_blobs, commits_between
from wfm.git.repo import Repo
from wfm.globs import matching
from wfm.learning import history as histories
from wfm.learning.detectors import detect
from wfm.learning.detectors.base import DetectorInput
from wfm.learning.history import History, predecessors
from wfm.learning.observation import MIN_OCCURRENCES
from wfm.paths import CONFIG_PATH, MANAGER_PATH, is_under, locate_bank
from wfm.routing import requests
from wfm.text import count, join_first

MAX_SUGGESTIONS = 5
_USUAL_SHARE = 0.6


@dataclass(frozen=True)
class Suggestion:
    command: str
    why: str
    workflow: str | None = None


@dataclass(frozen=True)
class _Rule:
    workflow: str
    paths: list[str]
    what: str
    again: int
    first: int | None = None
    request: str = ""


def suggest(*, cwd: Cwd = ".") -> list[Suggestion]:
    """What is worth running next, and why. It changes nothing, and is often empty."""
    checkout = Repo.discover(cwd)
    try:
        return _suggestions(checkout)
    except (WfmError, OSError):  # Broken settings or files are for other commands to report.
        return []


def _suggestions(checkout: Repo) -> list[Suggestion]:
    history = histories.load(checkout, at_most=histories.QUICK_READ_LIMIT)
    if history.unread:
        return [Suggestion("wfm learn", f"it has not yet read {count(history.unread, 'run')} here")]
    found = [
        *_learning_suggestions(checkout, history),
        *_unimplemented(history),
        *_outdated(checkout, history),
        *_usual_successor(history),
    ]
    first_of_each = {each.workflow or each.command: each for each in reversed(found)}.values()
    return [each for each in found if each in first_of_each][:MAX_SUGGESTIONS]


def _learning_suggestions(checkout: Repo, history: History) -> Iterator[Suggestion]:
    # Detect without the workflows first, so that a project with no patterns never loads them.
    observations = detect(
        DetectorInput(history, lambda name: None, requests.unrouted(checkout.root))
    )
    established = {seen.key for seen in observations if seen.is_established}
    if not (established or _has_proposals(checkout)):
        return
    from wfm.learning.proposals.store import read_store  # These are slow to import.

    store = read_store(checkout)
    labels, states = store.labels(), store.states()
    if pending := [labels[state.problem] for state in states if state.status == "pending"]:
        why = f"{count(len(pending), 'proposal')} to decide: {join_first(pending, 3)}"
        yield Suggestion("wfm proposals", why)
        if established <= {state.content.key for state in states if state.status != "approved"}:
            return
    from wfm.learning.patterns import find_patterns

    found = find_patterns(checkout, history)
    if pattern := next(filter(found.is_due, found.patterns), None):
        where = f"in {pattern.seen.workflow}, " if pattern.seen.workflow else ""
        yield Suggestion("wfm learn", where + pattern.seen.description)


def _has_proposals(checkout: Repo) -> bool:
    return (checkout.root / MANAGER_PATH / "proposals").is_dir()


def _last_completed(history: History) -> dict[str, RunDigest]:
    return {run.workflow: run for run in history.runs if run.outcome == "completed"}


def _unimplemented(history: History) -> Iterator[Suggestion]:
    """Analyses whose findings were never implemented, matched by workflow and time."""
    tried = {tally.source: run.began for run in history.implementations for tally in run.tallies}
    for run in _last_completed(history).values():
        parent = history.by_id.get(run.parent or "")
        if run.kind != "analysis" or not run.findings or (parent and parent.findings):
            continue
        is_untried = all(tried.get(each.workflow, "") < run.began for each in history.family(run))
        if is_untried and run.run not in history.pruned:
            command = f"wfm implement {run.run}" + ("" if run.fixable else " --agent AGENT")
            why = f"{count(run.findings, 'finding')} of {run.workflow} never implemented"
            yield Suggestion(command, why)


def _outdated(checkout: Repo, history: History) -> Iterator[Suggestion]:
    text = (user_dirs.data_directory("workflows") / "suggestions.yaml").read_bytes()
    rules = {rule["workflow"]: _Rule(**rule) for rule in yamlfile.load(text, "").value}
    done, general = _last_completed(history), rules.pop("*")
    analyses = (run for run in done.values() if run.kind == "analysis" and not run.children)
    rules = {run.workflow: general for run in analyses} | rules
    since_setup: dict[str, str] | None = None
    for name, rule in rules.items():
        if last := done.get(name):
            changed = _changed_since(checkout, last.base).items()
            paths = [path for path, blob in changed if last.saw.get(path) != blob]
            enough, when = rule.again, f"since it last ran, on {last.ended[:10]}"
        elif rule.first:
            if since_setup is None:
                since_setup = _changed_since(checkout, _first_wfm_commit(checkout, history))
            paths, enough, when = list(since_setup), rule.first, "and it has never run here"
        else:
            continue
        paths = matching(paths, rule.paths) if paths else []
        if len(paths) >= enough:
            request = rule.request or (last.request if last else "")
            why = f"{count(len(paths), rule.what)} changed {when}: {join_first(paths, 3)}"
            yield Suggestion(shlex.join(["wfm", "start", name, request]), why, name)


def _first_wfm_commit(checkout: Repo, history: History) -> str | None:
    """The commit at which the project adopted wfm. The search can be slow, so it is cached."""
    if history.runs:
        return history.runs[0].base
    if not (checkout.head and (checkout.root / CONFIG_PATH).is_file()):
        return None
    file = user_dirs.cache_directory(checkout.common_dir) / "arrival.json"
    root, head = checkout.root, checkout.head
    return cache.cached(
        file, None, lambda: next(reversed(commits_between(root, None, head, [CONFIG_PATH])), None)
    )


def _changed_since(checkout: Repo, commit: str | None) -> dict[str, str]:
    """The blob id of each changed file outside wfm's folders. It is empty for a deleted file."""
    if not (commit and checkout.head) or commit == checkout.head:
        return {}
    # A squash or a shallow clone may have lost the commit.
    changed = changed_blobs(checkout.root, commit, checkout.head)
    own = locate_bank(checkout).wfm_folders
    return {path: blob for path, blob in changed.items() if not is_under(path, *own)}


def _usual_successor(history: History) -> Iterator[Suggestion]:
    last = next((run for run in reversed(history.runs) if not run.parent), None)
    if not last or last.outcome != "completed":
        return
    earlier = sum(run.outcome == "completed" for run in history.by_workflow[last.workflow]) - 1
    successors = Counter(
        history.by_id[id].workflow
        for id, first in predecessors(history).items()
        if first.workflow == last.workflow and not history.by_id[id].children
    )
    for name, times in successors.most_common(1):
        if name != last.workflow and times >= max(MIN_OCCURRENCES, _USUAL_SHARE * earlier):
            why = f"it came next after {times} of {earlier} earlier runs of {last.workflow}"
            yield Suggestion(shlex.join(["wfm", "start", name, last.request]), why, name)
