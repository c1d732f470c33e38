"""The contract's rules: for a workflow in wfm's format, for either format, and between workflows.

In wfm's format the engine writes the output file, with the right fields and in the session folder.
What is left to check is whether anything can get into it.
"""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from wfm import markdown
from wfm.findings.model import Finding
from wfm.markdown import title_of
from wfm.paths import CONTRACT_PATH
from wfm.text import join_first
from wfm.workflows import validate
from wfm.workflows.contract.model import SEVERITIES, Contract, category_key, normalize_version
from wfm.workflows.contract.violations import Category, ContractViolation, Grade, Profile
from wfm.workflows.load import LoadedWorkflow
from wfm.workflows.model import Graph, Phase, Workflow
from wfm.workflows.variables import answer_shape
from wfm.yamlfile import Location

_MAX_NAMED = 8
_STOP_WORDS = {"in", "of", "the", "a", "for", "on"}


def definition_profile(loaded: LoadedWorkflow, text: str) -> Profile:
    workflow = loaded.workflow
    categories = [
        Category(
            name,
            _line(loaded, ["findings", "categories", name]),
            severity.upper() if severity.upper() in SEVERITIES else None,
        )
        for name, severity in workflow.findings.categories.items()
    ]
    sections = list(markdown.outline(text).walk())
    line = _line(loaded, ["contract"])
    return Profile(workflow.kind, categories, workflow.contract, line, sections)


def definition_violations(
    loaded: LoadedWorkflow, contract: Contract
) -> Iterator[ContractViolation]:
    workflow = loaded.workflow
    finders = [phase for phase in workflow.phases if "findings" in answer_shape(workflow, phase)]
    if workflow.kind == "analysis":
        yield from _analysis(loaded, finders, contract)
    elif finders and not _uses_findings(workflow, finders):
        yield ContractViolation(
            "kind",
            _line(loaded, ["kind"]),
            f'"{finders[-1].id}" reports findings, which no later phase fixes and no file keeps',
            "write `kind: analysis`, or add a phase that fixes them",
        )
    if not any(validate.commands(workflow)) and not any(p.workflow for p in workflow.phases):
        hint = 'give a phase the gate `passes: "{{ commands.test }}"`'
        yield ContractViolation(
            "gates", _line(loaded, ["phases"]), "no command checks its work", hint
        )


def shared_violations(profile: Profile, contract: Contract) -> Iterator[ContractViolation]:
    yield from _categories(profile.categories, contract)
    yield from _sections(profile, contract)
    yield from _version(profile, contract)


def corrected_category(name: str, contract: Contract) -> str | None:
    """The contract's name for a category that differs by a stop word, as ALLOCATION_LOOP does."""
    known = None if contract.category(name) else _closest_category(name, contract)
    return (
        known if known and set(split_words(known)) ^ set(split_words(name)) <= _STOP_WORDS else None
    )


def split_words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def severity_conflicts(
    grades: Sequence[Grade], contract: Contract
) -> Iterator[tuple[Grade, ContractViolation]]:
    """Find categories with two severities. Findings of all workflows are ranked together."""
    users: defaultdict[str, list[tuple[Grade, Category]]] = defaultdict(list)
    for grade in grades:
        for category in grade.profile.categories:
            if category.severity and category_key(category.name) != "other":
                users[category_key(category.name)].append((grade, category))
    for key, using in users.items():
        usual = contract.categories.get(contract.category(key) or "")
        model, theirs = next((pair for pair in using if pair[1].severity == usual), using[0])
        for grade, own in using:
            if own.severity != theirs.severity:
                what = f"{own.name} is {own.severity} here, and {theirs.severity} in {model.name}"
                hint = f"give it one severity in both; see {model.file}:{theirs.line}"
                yield grade, ContractViolation("shared_categories", own.line, what, hint, (key,))


def _analysis(
    loaded: LoadedWorkflow, finders: list[Phase], contract: Contract
) -> Iterator[ContractViolation]:
    workflow, rules = loaded.workflow, _line(loaded, ["findings"])
    callers = [(at, phase) for at, phase in enumerate(workflow.phases) if phase.workflow]
    if not finders and callers:
        at, phase = callers[-1]
        yield ContractViolation(
            "handoff",
            _line(loaded, ["phases", at]),
            f"any findings stay in the folder of {phase.workflow}, and its own file is empty",
            f'give "{phase.id}" `output: {{findings: findings}}`',
        )
    elif not finders:
        yield ContractViolation(
            "delivers",
            _line(loaded, ["kind"]),
            f"no phase can report findings, so {contract.outputs['analysis']} is always empty",
            "add `findings: findings` to a phase's `output`, or write `kind: advisory`",
        )
    # Findings from an action or another workflow bring their own categories and commands.
    if not any(phase.performer in ("agent", "run") for phase in finders):
        return
    if not workflow.findings.categories:
        hint = "list them under `findings:`, as in `categories: {Refactor: MEDIUM}`"
        yield ContractViolation("categories", rules, "defines no categories for its findings", hint)
    if not workflow.findings.verify:
        yield ContractViolation(
            "verification",
            rules,
            "gives no fallback for verify_command",
            'add `verify: "{{ commands.test }}"` under `findings:`',
            ("fallback",),
        )
    if unsupported := tuple(f for f in contract.fields.required if f not in Finding.model_fields):
        hint = "wfm keeps only a finding's own fields, so ask for it in `description`"
        yield ContractViolation(
            "fields", rules, f"its findings cannot have {', '.join(unsupported)}", hint, unsupported
        )


def _uses_findings(workflow: Workflow, finders: list[Phase]) -> bool:
    graph = Graph(workflow)
    is_shown = "findings" in workflow.report
    return is_shown or any(graph.after(p.id) or p.then or p.rounds for p in finders)


def _line(loaded: LoadedWorkflow, location: Location) -> int:
    number = loaded.place(location).rpartition(":")[2]
    return int(number) if number.isdigit() else 1


def _closest_category(name: str, contract: Contract) -> str | None:
    """The contract's category whose name is closest to `name`, if any is close."""
    known = {category_key(category): category for category in contract.categories}
    close = difflib.get_close_matches(category_key(name), known, n=1, cutoff=0.85)
    return known[close[0]] if close else None


def _categories(categories: Sequence[Category], contract: Contract) -> Iterator[ContractViolation]:
    if unknown := [c for c in categories if not contract.category(c.name)]:
        close = _closest_category(unknown[0].name, contract)
        yield ContractViolation(
            "known_categories",
            unknown[0].line,
            f"the contract has no category {join_first([c.name for c in unknown], _MAX_NAMED)}",
            (f'did you mean "{close}"? Otherwise ' if close else "")
            + f"add each under `categories:` in {CONTRACT_PATH}, or write Other(NAME)",
            tuple(category_key(c.name) for c in unknown),
        )
    if unrated := [c for c in categories if not c.severity]:
        yield ContractViolation(
            "severities",
            unrated[0].line,
            f"gives no usual severity for {join_first([c.name for c in unrated], _MAX_NAMED)}",
            f"give each one of {', '.join(SEVERITIES)}",
            # By the contract's name, so that correcting a category's spelling adds no violation.
            tuple(category_key(_closest_category(c.name, contract) or c.name) for c in unrated),
        )


def _sections(profile: Profile, contract: Contract) -> Iterator[ContractViolation]:
    for required in contract.required_sections:
        if profile.kind not in required.kinds:
            continue
        name, title = required.name, title_of(required.name)
        found = [s for s in profile.sections if f" {title} " in f" {s.title} "]
        found = [s for s in found if any(line.text.strip() for line in s.lines[1:])]
        text = "\n".join(section.text for section in found).lower()
        missing = [needed for needed in required.must_contain if needed.lower() not in text]
        subjects = tuple(f"{title}: {needed}" for needed in missing)
        if not found:
            hint = f"{CONTRACT_PATH} requires one" + f", with {', '.join(missing)}" * bool(missing)
            yield ContractViolation(
                "sections", 1, f'has no "{name}" section', hint, (title, *subjects)
            )
        elif missing:
            what = f'its "{name}" section lacks {", ".join(missing)}'
            yield ContractViolation(
                "sections", found[0].line, what, f"{CONTRACT_PATH} requires that", subjects
            )


def _version(profile: Profile, contract: Contract) -> Iterator[ContractViolation]:
    stated, line, current = profile.written_for, profile.written_for_line, contract.version
    if not stated:
        return
    what = f"was written for contract {stated}"
    hint = f"fix its other violations, then state {current}; `wfm check --fix` does both"
    if normalize_version(stated) in map(normalize_version, contract.deprecated):
        yield ContractViolation(
            "deprecated", line, f"{what}, which is deprecated", hint, (normalize_version(stated),)
        )
    elif normalize_version(stated) not in map(normalize_version, (current, *contract.compatible)):
        yield ContractViolation(
            "drift",
            line,
            f"{what}, and the contract is {current}",
            hint,
            (normalize_version(stated),),
        )
