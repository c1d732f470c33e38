"""What a cached briefing depends on."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from wfm import cache
from wfm.cache import OutputCache
from wfm.memory import ignored
from wfm.memory.bank import Bank
from wfm.paths import CONFIG_PATH, SESSIONS_PATH, USER_RULES_PATH


def briefing_cache(bank: Bank, budget: int, agent: str | None) -> OutputCache:
    """The cache of the last briefing.

    Checking it reads no note and no finished run, so it stays fast in a large bank.
    """
    checkout, root = bank.checkout, bank.root
    with ThreadPoolExecutor(2) as pool:
        edited = pool.submit(checkout.edited, outside=[*bank.directories, SESSIONS_PATH])
        untracked = pool.submit(checkout.new_files, outside=SESSIONS_PATH)
        output_cache = OutputCache(checkout, f"briefing-{agent}" if agent else "briefing")
        # git may be ignoring the rules and the settings.
        rules = [top.resolve() for top in root.iterdir() if top.name.lower() == USER_RULES_PATH]
        signatures = cache.signatures(
            [*rules, root / CONFIG_PATH, *bank.state.paths("accepted.json")]
        )
        for folder in (*rules, *(root / directory for directory in bank.directories)):
            signatures += cache.tree_signatures(folder)
    uncommitted = [*(row[3:] for row in edited.result()), *untracked.result()]
    seen = bank.location.prefixes
    signatures += cache.signatures(
        f"{root}/{path}" for path in uncommitted if not path.startswith(seen)
    )
    facts = [
        budget,
        checkout.default_branch,
        edited.result(),
        uncommitted,
        ignored.unused_memory_warnings(bank),
    ]
    output_cache.depend_on(facts, signatures)
    return output_cache


def watched_paths(bank: Bank, consulted: Iterable[str]) -> Iterator[Path]:
    """Further files that the cached briefing depends on.

    Untracked records are left out: only their names are shown, and their folder's signature covers
    those.
    """
    records = (
        p for p, state in bank.status.items() if p.startswith(SESSIONS_PATH) and state != "??"
    )
    return (bank.root / path for path in (*consulted, *records))
