"""The routings that the product promises, by kind of request, signal word and way of calling."""

import pytest

from wfm.routing import model, router
from wfm.routing.result import RoutedCommand

MEMORY, TYPES, COUPLING = "memory_audit", "data_model_maintenance", "abstraction_audit"
REFINE, SPECS, DRIVEN = "spec_refinement", "spec_maintenance", "spec_driven_feature"
SPEC = "specs/views/browse.md"
FILES = ["crates/ledger/src/lexer.rs", "crates/ledger_cli/src/main.rs", SPEC, "specs/cart.md"]

ALONE = {
    "feature": [
        "Add feature Z",
        "implement saved searches",
        "build an import page",
        "create feature toggles",
        "Fix bug in W",
        "the importer is broken",
        "printing doesn't work",
        "refactor the lexer",
        "clean up the lexer",
        "reorganize the cli folder",
        "Add a light theme switch",
        "Add an extension store to the TUI",
    ],
    DRIVEN: [
        "update spec and implement coupons",
        "spec-driven coupons",
        "change feature Z",
        f"consolidate specs/cart.md and {SPEC}",
        "redesign the browse spec",
        "rearchitect the cart in specs/cart.md",
        "implement the browse view spec in the TUI",
    ],
    REFINE: [
        "write a specification for coupons",
        "define the cart format",
        "design a coupon system",
        "Refine the browse spec",
        "find the gaps in the cart spec",
        "the cart spec is incomplete",
        "what is missing from the browse spec",
    ],
    SPECS: [
        "review all specs",
        "audit the corpus",
        "check the cross-references",
        "Audit every spec for alignment problems",
        "Start the spec maintenance workflow",
        "workflow: audit every spec",
        "workflow manager: audit the specs",
        "/workflow audit the specs",
    ],
    MEMORY: [
        "The lexer uses too much memory",
        "too many allocations",
        "performance is bad in the lexer",
        "we clone too much",
        "@workflow-manager start a memory audit",
    ],
    TYPES: [
        "Clean up our data models",
        "audit the structs",
        "review our types",
        "check the schema",
    ],
    COUPLING: ["audit the platform coupling"],
    "tui_testing": ["Check whether the TUI matches its spec", "test the ratatui screens"],
    "tui_validation": ["I changed the TUI", "validate the terminal UI now that the feature is in"],
    "code_philosophy_review": ["blow", "muratori", "do a blow review", "over-engineering review"],
}


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("routing")
    known = model.load_model(folder, folder / "cache.json")
    return lambda request: router.compute_route(request, known, FILES)


@pytest.mark.parametrize(("name", "said"), [(n, s) for n, some in ALONE.items() for s in some])
def test_one_workflow(plan, name, said):
    assert plan(said).workflows == [name]


@pytest.mark.parametrize(
    ("said", "stages"),
    [
        ("full audit", [[MEMORY, TYPES, COUPLING]]),
        ("give the repo a thorough health check", [[MEMORY, TYPES, COUPLING]]),
        ("Run a full quality audit - memory, data models, and specs", [[MEMORY, TYPES], [SPECS]]),
        ("check memory, dead types and vendor coupling", [[MEMORY, TYPES, COUPLING]]),
        ("refine that spec and then test", [[REFINE], ["tui_testing"]]),
    ],
)
def test_several(plan, said, stages):
    assert plan(said).stages == stages


@pytest.mark.parametrize(
    ("said", "scopes"),
    [
        ("Do a memory audit on the ledger crate", {MEMORY: ["crates/ledger"]}),
        ("Do a memory audit on the lexer module", {MEMORY: ["crates/ledger/src/lexer.rs"]}),
        (
            "audit memory in the ledger and ledger_cli crates",
            {MEMORY: ["crates/ledger", "crates/ledger_cli"]},
        ),
        (
            "I want to refine the browse spec and then test the TUI changes",
            {REFINE: [SPEC], "tui_testing": [SPEC]},
        ),
        (
            "Refine the browse spec, and then test the TUI implementation",
            {REFINE: [SPEC], "tui_testing": [SPEC]},
        ),
        (
            "Refine the cart spec and implement it",
            {REFINE: ["specs/cart.md"], "feature": ["specs/cart.md"]},
        ),
        ("Add a hotkey that prints the browse view", {"feature": [SPEC]}),
    ],
)
def test_scope(plan, said, scopes):
    assert [(step.workflow, step.scope) for step in plan(said).steps] == list(scopes.items())


@pytest.mark.parametrize(
    "said",
    [
        "Check whether every workflow conforms to the contract",
        "check the workflows' compliance",
        "workflow: check compliance",
        "review the workflows",
    ],
)
def test_compliance_is_a_mode(plan, said):
    [step] = plan(said).steps
    assert (step.workflow, step.mode) == (SPECS, "contract_compliance")


@pytest.mark.parametrize(
    ("name", "sayings"),
    [
        ("status", ["workflow status", "what's the run status?", "where are we?"]),
        ("history", ["workflow history", "list recent sessions", "what did we run last week"]),
        ("proposals", ["workflow proposals", "are there any pending amendments?"]),
        ("patterns", ["workflow patterns", "pattern report", "what have you learned?"]),
        ("abort", ["workflow abort", "halt the current run"]),
        ("checkpoint", ["workflow checkpoint", "pause", "save the state and pause"]),
        ("implement", ["implement these", "go ahead and implement the findings"]),
    ],
)
def test_commands(plan, name, sayings):
    assert [plan(said).command for said in sayings] == [RoutedCommand(name)] * len(sayings)


@pytest.mark.parametrize(
    ("said", "path", "why"),
    [
        ("Correct the typo in the guide", "light", "wording or layout"),
        ("Fix the hang when importing", "light", "one small repair"),
        ("add login by OAuth", "full", "new or restructured code"),
    ],
)
def test_a_small_fix_gets_the_light_path(plan, said, path, why):
    route = plan(said)
    assert route.steps[0].path == path
    assert route.reasons[-1].startswith(f"feature takes the {path} path")
    assert why in route.reasons[-1]
