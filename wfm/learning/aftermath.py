"""What follows the end of a run. It can only add notices: the run's own result is settled."""

from wfm.engine.lookup import Cwd
from wfm.engine.outcome.retrospective import review
from wfm.engine.telling.position import Position
from wfm.errors import WfmError
from wfm.git.checkout import Checkout
from wfm.learning import history as histories
from wfm.store import places
from wfm.store.derived import STATE_PATH


def follow_up(now: Position, cwd: Cwd = ".") -> None:
    """Propose what the review of a run that has ended is sure of, and say so in `now`."""
    try:
        now.notices += _notices(Checkout.discover(cwd), now.run or "")
    except Exception as error:  # Even a bug here must not hide how the run ended.
        why = error.message if isinstance(error, WfmError) else f"{type(error).__name__}: {error}"
        now.notices.append(f"nothing was learned from this run ({why}); `wfm learn` tries again")


def _notices(checkout: Checkout, id: str) -> list[str]:
    if places.is_in_cache(checkout.root, checkout.common_dir):
        return []  # What is written in a run's own work tree would be taken for its work.
    history = histories.load(checkout, at_most=histories.IN_PASSING)
    runs = history.family(history.by_id[id]) if id in history.by_id else []
    is_notable = any(remark.confidence != "LOW" for run in runs for remark in review(run))
    # Summaries are kept up once they exist, except for a run that is to leave the checkout alone.
    is_own = bool(runs) and not runs[0].agent and not history.unread
    summarise = is_own and (checkout.root / STATE_PATH).is_file()
    if not (is_notable or summarise):
        return []

    from wfm.learning.detectors.reviews import remarks_by_key  # These are slow to import.
    from wfm.learning.lessons import conclude
    from wfm.learning.observation import OCCURRENCES
    from wfm.learning.patterns import survey

    found = survey(checkout, history)
    own = {key: r.confidence for run in runs for key, r in remarks_by_key(run)}
    ripe = [
        pattern
        for pattern in found.patterns
        if pattern.is_ripe and (confidence := own.get(pattern.seen.key, "LOW")) != "LOW"
        if confidence == "HIGH" or len(pattern.seen.evidence) >= OCCURRENCES
    ]
    return [
        f"wfm proposes to amend {each.workflow}: {each.observation} (`wfm explain {each.id}`)"
        for each in conclude(found, ripe, summarise=summarise, with_diffs=False).proposals
        if each.is_new
    ]
