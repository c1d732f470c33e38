import re
import runpy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wfm.routing import model, router
from wfm.routing.result import RoutedCommand

from helpers.projects import CHECKOUT

MEMORY, TYPES, COUPLING = "memory_audit", "data_model_maintenance", "abstraction_audit"
VALIDATION = "tui_validation"
FILES = [
    "crates/ledger/src/lexer.rs",
    "crates/ledger/src/job_queue/mod.rs",
    "crates/ledger/tests/lexer.rs",
    "core/types.py",
    "specs/views/browse.md",
    "src/browse.py",
]


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    folder = tmp_path_factory.mktemp("routing")
    return model.load_model(folder, folder / "cache.json")


@pytest.fixture(scope="module")
def plan(known):
    return lambda request, files=FILES, here="": router.compute_route(request, known, files, here)


@pytest.mark.parametrize(
    ("request_", "stages"),
    [
        ("Add a hotkey that prints the open view", [["feature"]]),
        ("Add a theme gallery to the TUI", [["feature"]]),
        ("Fix the hang when importing", [["feature"]]),
        ("The lexer is eating too much memory", [[MEMORY]]),
        ("Tidy the data models", [[TYPES]]),
        ("See whether the TUI matches its spec", [["tui_testing"]]),
        ("Update the cart spec and implement that", [["spec_driven_feature"]]),
        ("workflow manager: review every spec", [["spec_maintenance"]]),
        ("@workflow-manager start memory audit", [[MEMORY]]),
        ("/workflow review the specs", [["spec_maintenance"]]),
        ("Start the tui validation workflow", [["tui_validation"]]),
        ("use iron_manus to fix the crash", [["iron_manus"]]),
        ("tdd: fix the crash", [["tdd"]]),
        ("fasttrack: add caching and then audit memory", [["tdd"]]),
        ("Refine the browse spec, then test the TUI", [["spec_refinement"], ["tui_testing"]]),
        ("refine this spec, then test", [["spec_refinement"], ["tui_testing"]]),
        ("Refine the cart spec and implement that", [["spec_refinement"], ["feature"]]),
        ("run a complete code quality pass", [[MEMORY, TYPES, COUPLING]]),
        ("full audit of memory, data models and specs", [[MEMORY, TYPES], ["spec_maintenance"]]),
        ("audit the memory and look for dead types", [[MEMORY, TYPES]]),
        ("audit the memory, then look for dead types", [[MEMORY], [TYPES]]),
        ("look for dead types after you audit the memory", [[MEMORY], [TYPES]]),
        ("before you add batching, audit the memory", [[MEMORY], ["feature"]]),
        ("add a search box and a clear button, and write tests for it", [["feature"]]),
        ("tell me a story about a dog", []),
        ("don't audit the memory, only fix the crash", [["feature"]]),
        ("look for wasted memory and dead types in the lexer module", [[MEMORY, TYPES]]),
        ("zxqv", []),
        ("chekc the memroy of the lexer", [[MEMORY]]),
        ("Cleanup: find the unused fields in our models", [[TYPES]]),
        ("find the needless clones, then list them by size", [[MEMORY]]),
        ("get the upload working, then audit its memory", [["feature"], [MEMORY]]),
        ("put a badge in the header and confirm that the TUI renders", [["feature"], [VALIDATION]]),
        ("memory audit first, coupling audit second", [[MEMORY, COUPLING]]),
        ("test the TUI once the cart spec is settled", [["spec_refinement"], ["tui_testing"]]),
        ("validate the TUI and audit the memory", [[VALIDATION], [MEMORY]]),
        ("audit the memory and refine the cart spec", [[MEMORY], ["spec_refinement"]]),
    ],
)
def test_stages(plan, request_, stages):
    route = plan(request_)
    assert route.stages == stages
    assert route.workflows == [name for stage in stages for name in stage]
    assert route.workflows == [step.workflow for step in route.steps]
    assert route.reasons


@pytest.mark.parametrize(
    ("request_", "command"),
    [
        ("what is the workflow status", RoutedCommand("status")),
        ("workflow: history", RoutedCommand("history")),
        ("list the workflow proposals", RoutedCommand("proposals")),
        ("workflow explain 4f2a", RoutedCommand("explain", "4f2a")),
        ("please stop the run", RoutedCommand("abort")),
        ("Apply the findings of the memory audit", RoutedCommand("implement", MEMORY)),
        ("apply the findings from session K7", RoutedCommand("implement", "K7")),
        ("add a workflow status badge", None),
        ("implement a findings page", None),
    ],
)
def test_commands(plan, request_, command):
    route = plan(request_)
    assert (route.command, bool(route.workflows)) == (command, command is None)


@pytest.mark.parametrize(
    ("request_", "inputs"),
    [
        ("audit memory in the lexer module", [{"scope": ["crates/ledger/src/lexer.rs"]}]),
        ("audit memory in ledger", [{"scope": ["crates/ledger"]}]),
        ("audit memory in the job queue code", [{"scope": ["crates/ledger/src/job_queue"]}]),
        ("audit memory in the missing module", [{}]),
        ("audit memory in ../elsewhere", [{}]),
        ("audit memory in lexer()", [{}]),
        ("refine the browse spec", [{"spec": "specs/views/browse.md"}]),
        ("refine the browse spec against core/types.py", [{"spec": "specs/views/browse.md"}]),
        ("audit memory and find dead types in core/", [{"scope": ["core"]}] * 2),
    ],
)
def test_scope_becomes_paths_that_exist(plan, request_, inputs):
    assert [step.inputs for step in plan(request_).steps] == inputs


def test_a_step_is_asked_in_the_users_own_words(plan):
    request = "Do a full audit: memory, data models, and specs"
    assert [step.request for step in plan(request).steps] == [request] * 3
    steps = plan("audit the memory, then add a logout button").steps
    assert [step.request for step in steps] == ["audit the memory", "add a logout button"]


def test_repositories_with_the_same_examples_train_once(tmp_path, monkeypatch):
    first = model.load_model(tmp_path, tmp_path / "one.json")
    monkeypatch.delattr(model, "train")
    assert model.load_model(tmp_path / "other", tmp_path / "two.json").weights == first.weights


def test_a_path_is_read_from_where_it_was_typed(plan):
    route = plan("audit memory in ./src", here="crates/ledger")
    assert route.steps[0].scope == ["crates/ledger/src"]


def test_fixing_what_an_analysis_finds_is_a_follow_up(plan):
    [step] = plan("review the specs and fix all the problems").steps
    assert (step.workflow, step.follow_up) == ("spec_maintenance", "implement")


def test_a_prerequisite_comes_first_only_while_it_is_unmet(plan):
    request = "implement the next task in the memory bank"
    assert plan(request).stages == [["initialization"], ["implementation"]]
    assert plan(request, [".cline/memory-index.md"]).stages == [["implementation"]]


def test_a_vague_request_gets_alternatives(plan):
    route = plan("look it over")
    assert route.unsure
    assert route.alternatives


WORDS = "audit memory and then after before , ; . specs fix it test full workflow: refine the spec"


@given((st.text() | st.lists(st.sampled_from(WORDS.split())).map(" ".join)).filter(str.strip))
def test_any_text_gets_an_answer(plan, text):
    route = plan(text)
    assert 0 <= route.confidence <= 1
    assert len(set(route.workflows)) == len(route.workflows)


def test_the_development_set(known):
    measure = runpy.run_path(str(CHECKOUT / "tests/bench/routing.py"))["measure"]
    results = list(measure(Path(__file__).with_name("requests.jsonl")))
    assert sum(route.workflows == wanted for _, route, wanted in results) / len(results) > 0.93
    examples = {text.lower() for flow in known.workflows.values() for text in flow.examples}
    more = (CHECKOUT / "workflows/routing_examples.yaml").read_text().lower().splitlines()
    examples |= set(map(str.strip, more))
    assert examples.isdisjoint(row["request"].lower() for row, _, _ in results)


def test_a_workflow_gets_its_own_examples(known, plan):
    for name, flow in known.workflows.items():
        found = [name in plan(example).workflows for example in flow.examples]
        assert sum(found) / len(found) > 0.85, name


def test_the_rules_name_real_workflows_and_the_code_names_none(known):
    rules = known.rules
    tables = (rules.signals, rules.bias, rules.topics, rules.absorbs, rules.after, rules.modes)
    lists = (*rules.absorbs.values(), *rules.after.values(), rules.full_audit, rules.on_documents)
    assert {name for names in (*tables, *lists) for name in names} <= {"", *known.workflows}
    name = f"[\"']({'|'.join(known.workflows)})[\"']"
    files = (CHECKOUT / "wfm/routing").rglob("*.py")
    named = {file.name: found for file in files if (found := {*re.findall(name, file.read_text())})}
    # That is a kind of workflow, which a built-in workflow also has as its name.
    assert named == {"plan.py": {"implementation"}}
    assert min(len(flow.examples) for flow in known.workflows.values()) > 25
