"""What `wfm check` shows a person."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from wfm.cli.text import safe, say, styled
from wfm.git.objects import commit_id
from wfm.layout import CONTRACT_PATH
from wfm.wording import count, some

if TYPE_CHECKING:
    from wfm.contracts.gaps import Grade
    from wfm.events.checking.check import Inspection
    from wfm.events.checking.grades import Grading
    from wfm.manager.healing import Healing

_COLOURS = {"COMPLIANT": "green", "PARTIAL": "yellow", "NON_COMPLIANT": "red"}


def show(found: "Inspection", healing: "Healing | None", *, staged: bool) -> None:
    lines = [*_table(found.grades, healing)]
    lines += [""] if lines and found.violations else []
    lines += (safe(violation.describe()) for violation in found.violations)
    lines += [] if found.violations else ["No violations" + _once_merged(healing)]
    advice = [*_drift(found.grading)] if found.grading else []
    if healing:
        advice += _after_fixing(healing, staged)
    elif found.grading:
        advice += _before_fixing(found.grading)
    say("\n".join([*lines, *([""] if advice else []), *map(safe, advice)]))


def _table(grades: list["Grade"], healing: "Healing | None") -> Iterator[str]:
    """wfm's own workflows take one line, unless they are all that was asked about."""
    built_in = [grade for grade in grades if grade.origin == "built-in" and not grade.gaps]
    built_in = built_in if built_in[5:] else []
    rows = [grade for grade in grades if grade not in built_in]
    before = {grade.name: grade for grade in healing.before} if healing else {}
    width = max((len(grade.name) for grade in rows), default=0)
    for grade in rows:
        remark = grade.exemption or (count(len(grade.gaps), "gap") if grade.gaps else "")
        if old := before.get(grade.name):
            remark = f"{remark} (was {old.status}, {count(len(old.gaps), 'gap')})".lstrip()
        status = styled(f"{grade.status:{13 if remark else 0}}", _COLOURS.get(grade.status))
        yield f"{safe(grade.name):{width}}  {status}  {safe(remark)}".rstrip()
    if built_in:
        tally = Counter(grade.status for grade in built_in)
        yield f"Built in: {', '.join(f'{n} {status}' for status, n in sorted(tally.items()))}."


def _once_merged(healing: "Healing | None") -> str:
    return ", once the branch is merged." if healing and healing.branch else "."


def _drift(found: "Grading") -> Iterator[str]:
    from wfm.contracts.grading import drifted

    current = found.contract.version
    for version, names in drifted(found.grades).items():
        yield f"The contract is {current}, and these were written for {version}: {some(names, 10)}."
        yield f"  1. Update them to {current}: `wfm check --fix`."
        if not any(g.name in names and g.gaps[-1].rule == "deprecated" for g in found.grades):
            yield f'  2. Accept {version}: add "{version}" to `compatible:` in {CONTRACT_PATH}.'
            yield f'  3. Stop them until they are updated: add "{version}" to `deprecated:` there.'


def _before_fixing(found: "Grading") -> Iterator[str]:
    from wfm.contracts import grading, mending
    from wfm.git.checkout import Checkout

    own = [gap for grade in found.grades if grade.origin == "project" for gap in grade.gaps]
    if old := len(own) - len(found.counted):
        yield f"Not counted: {count(old, 'older gap')}, which `wfm check` lists."
    if not found.counted:
        return
    checkout = Checkout.discover(found.catalog.root)
    if commit_id(checkout.root, branch := grading.fixes_branch(checkout)):
        yield f"Fixes are waiting to be merged: `git merge {branch}`."
        return
    closed = {gap.id for mend in mending.mends(found.catalog, found.grades) for gap in mend.closes}
    mechanical = sum(gap.id in closed for gap in found.counted)
    if mechanical:
        yield f"`wfm check --fix` closes {count(mechanical, 'gap')} by itself."
    if rest := len(found.counted) - mechanical:
        yield f"`wfm check --fix --agent AGENT` has an agent work on {count(rest, 'gap')}."


def _after_fixing(healing: "Healing", staged: bool) -> Iterator[str]:
    yield from healing.notes
    for path in healing.edited:
        yield f"Mended {path} in the work tree{'; stage it again' if staged else ''}."
    if now := healing.waiting:
        yield f"Run {now.run} is {now.status}: {now.message}"
        yield f"Next: {', or '.join(f'`{choice}`' for choice in now.choices)}."
        yield f"When it has ended, `git merge {now.branch}`, and `wfm check --fix` again."
        return
    if healing.branch:
        yield f"These grades are of {healing.branch}; your own branch is as it was."
        yield f"Next: review `git diff ...{healing.branch}`, then `git merge {healing.branch}`."
    if left := sum(len(grade.gaps) for grade in healing.after):
        how = (
            "`wfm check --fix` tries again" if healing.agent else "`wfm check --fix --agent AGENT`"
        )
        yield f"Left: {count(left, 'gap')} with no mechanical fix. Edit the files, or {how}."
