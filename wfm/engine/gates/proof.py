"""The gate `prove`, which ties a run's completion to a proof of its own change."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from wfm.checks import test_files
from wfm.checks.equivalence import is_prose, prose_examples
from wfm.config import Config
from wfm.engine import starting_point
from wfm.engine.gates import freshness, tests
from wfm.engine.gates.base import GateContext, GateKind
from wfm.engine.gates.proof_verdict import Verdict, judge
from wfm.engine.state.model import Refusal, RunProof
from wfm.engine.state.variables import Scope
from wfm.engine.workflow_run import Progress, WorkflowRun
from wfm.errors import InputError, UnverifiableError
from wfm.files import load_state
from wfm.findings.contents import Contents
from wfm.findings.report import Problem
from wfm.findings.verify import VerifyOptions
from wfm.git.changes import FileChange
from wfm.git.origin import source_of
from wfm.paths import CONFIG_PATH, LOCAL
from wfm.proof import summary
from wfm.proof.change import ChangeSet
from wfm.proof.patches import masked_patches
from wfm.proof.prove import make_or_reuse
from wfm.proof.report import Proof
from wfm.runs.log import PROOF_FILE
from wfm.text import as_tuple, join_first, one_line
from wfm.workflows.model import Gate
from wfm.workflows.requests import ChangeKind, kind_of
from wfm.workflows.templates import ShellCommand

_QUIET_SECONDS = 20
_NEEDS = {
    ChangeKind.BEHAVIOUR: "a test fails on the old code, and tests run every changed line",
    ChangeKind.TESTS: "the new tests assert something, and tests run every changed line",
    ChangeKind.REFACTORING: "tests run every changed line",
    ChangeKind.CHORE: "tests run any changed code",
    ChangeKind.PROSE: "tests run any changed code",
}
_NO_TESTS = Verdict("the project has no tests", has_evidence=False)
_IF_UNTESTABLE = 'If no test can show it, answer in JSON with "untestable": "WHY"; a person decides'
_IF_UNCHANGED = 'If none needs to, answer in JSON with "nothing_to_change": true; a person decides'
_IF_BROKEN = (
    ", and does so without your change too. Fix that, or tell the user: a run keeps the command "
    "that it began with, so another needs `wfm abort` and a new start"
)


def describe_prove(scope: Scope, gate: Gate) -> str:
    command = scope.variables["commands"]["test"]
    return f"`{command}` passes, {_NEEDS[_kind(scope, gate)]}" if command else ""


def check_prove(context: GateContext, gate: Gate) -> Iterator[Refusal]:
    """`prove: true` has `wfm prove` judge the run's change. A fix or a feature needs a test that
    fails on the old code, a refactoring needs its lines executed, and prose needs nothing. The
    request says which it is, or a text in place of `true`."""
    run, files = context.run, starting_point.own_change(context.run)
    verdict = _verdict(context, _kind(context.scope, gate), files)
    if isinstance(verdict, list):
        yield from verdict
        return
    earlier = run.state.proof
    if earlier and earlier.tree == run.state.tree and not (earlier.proved or verdict.proved):
        result = replace(earlier, phase=context.phase.id, gate=context.gate)  # It is decided.
    elif verdict.shortfalls and not (excuse := _excuse(context, has_changes=bool(files))):
        yield _refusal(run, verdict, has_changes=bool(files))
        return
    else:
        doubts = [excuse, *verdict.doubts] if verdict.shortfalls else verdict.doubts
        context.doubts += doubts
        said = "; ".join(doubts) or verdict.summary
        result = RunProof(context.phase.id, context.gate, run.state.tree, verdict.proved, said)
    context.found["proof"] = asdict(result)
    context.scope.variables |= result.variables


def recheck(run: WorkflowRun) -> list[Refusal]:
    """Prove the change as it is now. Nobody is asked: a new doubt leaves the run unproved."""
    state = run.state
    assert state.proof
    if not state.changed:  # As when the commit that it began at is gone.
        gone = replace(state.proof, tree=state.tree, proved=False, summary="no change is left")
        run.record("proved", **asdict(gone))
        return []
    phase = state.workflow.phase(state.proof.phase)
    answer = state.values.get(phase.id, {})
    context = GateContext(run, phase, Scope(state, phase), answer, state.proof.gate)
    if refusals := list(check_prove(context, phase.gates[context.gate])):
        since = f"files have changed since {phase.id} passed, and now"
        return [replace(each, message=f"{since} {each.message}") for each in refusals]
    run.record("proved", **context.found["proof"])
    return []


def proof_of_tree(run: WorkflowRun) -> Proof | None:
    """The proof that this checkout has made of the run's current tree."""
    stored = load_state(run.folder / LOCAL / PROOF_FILE)
    is_current = stored.get("tree") == run.state.tree and run.is_trusted
    return Proof.model_validate(stored) if is_current else None


def _kind(scope: Scope, gate: Gate) -> ChangeKind:
    stated = scope.text(gate.prove) if isinstance(gate.prove, str) else ""
    return kind_of(stated or scope.variables["request"])


def _verdict(
    context: GateContext, kind: ChangeKind, files: Sequence[FileChange]
) -> Verdict | list[Refusal]:
    """The refusals are those of tests that fail."""
    run = context.run
    if not files:
        return Verdict("", shortfalls=["no file has changed"])
    if all(map(_is_only_prose, files)):
        doubts = ["the request seems to be about code, and only documents have changed"]
        return Verdict("only documents changed", doubts=[] if kind is ChangeKind.PROSE else doubts)
    if not (base := run.state.config.base):
        test = run.state.config.commands.get("test")
        no_commit = Verdict("there is no commit to compare the work with", has_evidence=False)
        return (_run_in_checkout(context, test) if test else []) or no_commit
    earlier = starting_point.files_at_start(run)
    change = ChangeSet(Contents(run.checkout, base, earlier=earlier), files)
    if not (how := _options(run, change)).verify:
        return _NO_TESTS
    proof, test = _make_proof(context, change, how), how.verify[0]
    if not (proof.tests_passed or proof.failing or _has_test_files(run, base)):
        refusals = _run_in_checkout(context, test)
        return _NO_TESTS if not refusals or _collected_none(run) else refusals
    if not proof.green:
        return _explain_failure(context, test, proof)
    verdict = judge(proof, kind, files)
    if proof.failing_on_base:  # They may only fail in a scratch tree, and so go unchecked.
        return _run_in_checkout(context, test) or verdict
    context.mark_passed(command := ShellCommand(test, test))
    return list(tests.require_awaited(context, command, proof.passing)) or verdict


def _is_only_prose(file: FileChange) -> bool:
    old, new = (prose_examples(each.data or b"") if each else [] for each in file)
    return all(is_prose(version.path) for version in file.versions) and old == new


def _options(run: WorkflowRun, change: ChangeSet) -> VerifyOptions:
    """The commands are those that the run began with. It may have written the first test since."""
    config, before = run.state.config, change.before
    asked = VerifyOptions(
        verify=as_tuple(config.commands.get("test")),
        setup=as_tuple(config.commands.get("setup")),
        copy=Config.load(source_of(run.root)).copy_files,
        earlier=before.earlier,
    )
    how = asked.completed_from(Config(), run.checkout, before.base, change.after.overlay)
    return replace(how, default_timeout=config.timeout)


def _make_proof(context: GateContext, change: ChangeSet, how: VerifyOptions) -> Proof:
    run, command = context.run, ShellCommand(how.verify[0], how.verify[0])
    if (known := proof_of_tree(run)) and known.green and freshness.is_fresh(run, "passes", command):
        return known
    run.record("working", phase=context.phase.id, on=command.shown)
    run.progress(f"proving the change with {command.shown}")
    started = time.monotonic()
    proof = Proof(base=change.before.base, tree=run.state.tree, commands=list(how.verify))
    try:
        made = make_or_reuse(proof, change, how, None, _now_and_then(run.progress))
        proof = made.judged("executed")
    except (InputError, UnverifiableError) as error:
        proof.green, proof.error = False, Problem.of(error)
    proof.patches = masked_patches(change, proof, run.redact)
    run.write_local(PROOF_FILE, json.dumps(proof.in_full()))
    if proof.green:
        holds = not (
            proof.failing_on_base or any(tests.require_awaited(context, command, proof.passing))
        )
        facts = {"command": command.shown, "outcome": "passed", "exit_code": 0, "output": ""}
        context.log_result(**facts, seconds=round(time.monotonic() - started, 2), holds=holds)
        freshness.record_pass(run, "passes", command)
    return proof


def _now_and_then(progress: Progress) -> Progress:
    """A line for each run of the tests would cost an agent tokens, and none looks like a hang."""
    last = time.monotonic()

    def report(message: str) -> None:
        nonlocal last
        if time.monotonic() - last > _QUIET_SECONDS:
            last = time.monotonic()
            progress("still proving")

    return report


def _has_test_files(run: WorkflowRun, base: str) -> bool:
    return any(map(test_files.is_test, {*run.checkout.files_at(base), *run.checkout.files()}))


def _collected_none(run: WorkflowRun) -> bool:
    outcomes = (event.data["outcome"] for event in reversed(run.events) if event.kind == "checked")
    return next(outcomes, None) == "no_tests"


def _run_in_checkout(context: GateContext, test: str) -> list[Refusal]:
    return list(tests.require_pass(context, ShellCommand(test, test), allow_failing=True))


def _explain_failure(context: GateContext, test: str, proof: Proof) -> Verdict | list[Refusal]:
    """A scratch tree may lack something that the tests need, so the checkout has the last word."""
    if refusals := _run_in_checkout(context, test):
        code = (each for each in proof.culprits if not test_files.is_test(each.path))
        places = [summary.location(each.path, each.line_start, each.line_end) for each in code]
        if places:
            message = f"{refusals[0].message}, because of the change at {join_first(places, 3)}"
            refusals[0] = replace(refusals[0], message=message)
        elif proof.is_broken_on_base:
            refusals[0] = replace(refusals[0], message=f"{refusals[0].message}{_IF_BROKEN}")
        return refusals
    why = one_line(proof.error.message if proof.error else "", 200)
    advice = f"`wfm prove` shows why, and {CONFIG_PATH} can `copy` files or run `commands.setup`"
    return Verdict(
        "", doubts=[f"the tests pass here, and not in a fresh checkout ({why}); {advice}"]
    )


def _excuse(context: GateContext, *, has_changes: bool) -> str:
    answer = context.answer if isinstance(context.answer, dict) else {}
    if not has_changes:
        is_claimed = answer.get("nothing_to_change") or answer.get("untestable")
        return "the agent says that nothing needs changing" if is_claimed else ""
    why = one_line(str(answer.get("untestable") or ""), 300)
    return why and f"the agent says that it cannot be tested: {why}"


def _refusal(run: WorkflowRun, verdict: Verdict, *, has_changes: bool) -> Refusal:
    proof = proof_of_tree(run) if has_changes else None
    option = _IF_UNTESTABLE if has_changes else _IF_UNCHANGED
    problems = ". Also, ".join(verdict.shortfalls)
    shown = "\n".join(summary.sections(proof)).rstrip() if proof else ""
    return Refusal("prove", f"not proved: {problems}. {option}", run.redact(shown))


PROVE_GATE = GateKind(check_prove, describe_prove)
