"""The passages that answer each of the briefing's questions, best first.

A core file's name says which question it answers, and so does a passage's place in it, a check box
or a command. None of that depends on the language. `topics` refines it by the headings' words.
"""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from wfm.memory.briefing import topics
from wfm.memory.briefing.instructions import is_user_rules
from wfm.memory.briefing.layout import size
from wfm.memory.briefing.passages import Passage, latest_first
from wfm.memory.briefing.sources import MEMORY_BANK, Sources, is_memory_guide
from wfm.memory.briefing.topics import is_about, label_of, stage_of
from wfm.memory.rules import is_rule, strictness

_SEARCHED_FILES = 100
_RECENT_NOTES = 6
_TURN_BYTES = 300
_PROSE_BYTES = 60

_RUNNERS = (
    r"pytest|unittest|tox|nox|jest|vitest|mocha|playwright|cypress|rspec|phpunit|junit|xunit|nunit"
    r"|ctest|bats|xctest"
)
_TOOLS = (
    r"p?npm|yarn|bun|deno|make|just|task|cargo|go|dotnet|mvnw?|gradlew?|swift|mix|dart|flutter|rake"
    r"|rails|composer|artisan|manage\.py|ng|nx|forge|hardhat|sbt|bazel|zig|nix"
)
_TEST_COMMAND = re.compile(
    rf"\b(?:{_TOOLS})(?: (?:run|flake|clean|-[\w=-]+))* (?:test|check(?!-)|verify|nextest)\b"
    rf"|(?:-m|run|npx|exec) (?:{_RUNNERS})\b|\b(?:{_RUNNERS}) (?:-\S|tests?/|run\b|test\b)"
    r"|\b(?:gradlew?|mvnw?) [^`\n]{0,80}\btest"
    r"|(?:^|`)(?:pytest|tox|nox|jest|vitest|rspec|phpunit|ctest)(?:`|\s*(?:#|$))"
    r"|(?:\./|\b(?:bash|sh|python3?|node) )\S{0,60}test\S{0,60}\.(?:sh|py|[mc]?js|ps1|bat)\b",
    re.MULTILINE,
)
_IN_EVERY_COMMAND = ("test", "check", "verify", *_RUNNERS.split("|"))
"""Looking for these first is much faster than the pattern."""
_SHELL_BLOCK = re.compile(r"\s*```(?:(?:ba|z)?sh|shell|console|powershell|cmd)\b")
_RUNNER = re.compile(rf"\b(?:{_RUNNERS})\b", re.IGNORECASE)
_OPEN_BOX = re.compile(r"(?m)^\s*(?:[-*+]|\d+[.)]) +(?:\[ \]|[⬜⏳☐🔲])")
_TICKED = re.compile(r"[-*+\d.) ]*(?:\[[xX]\]|~~|[✅✔☑])|[^\n]*✅\W*(?:\n|$)")
_NESTED_ITEM = re.compile(r"\n(?= *(?:[-*+]|\d+\.) )")
_TASK_LIST = re.compile(
    r"/(?:tasks?|to-?dos?|backlog|roadmap|status|next\w*|(?:current|active)[\w-]*)\.md$",
    re.IGNORECASE,
)
_CORRECTION = re.compile(
    r"\b(?:correction\W*:|corrected:|no longer|now uses?|was wrong|update:|not any ?more)",
    re.IGNORECASE,
)


class Questions:
    def __init__(self, sources: Sources) -> None:
        self._sources, self._of = sources, sources.passages
        self._core = sources.core
        general = sources.instructions.general
        self._guides = {path for path, text in general.items() if is_memory_guide(text)}
        self._instructions = sorted(general, key=self._guides.__contains__)
        self._own_instructions = [path for path in general if path not in self._guides]

    def purpose(self) -> list[Passage]:
        """How the brief begins, and its sections on the purpose; or else the next best file's."""
        brief, product = self._core["projectbrief.md"], self._core["productContext.md"]
        found: list[Passage] = []
        for path in (brief, product, *self._own_instructions, self._core["systemPatterns.md"]):
            prose = [passage for passage in self._of(path) if not passage.is_code]
            stated = [p for p in prose if _is_titled(topics.PURPOSE, p)]
            if path in self._instructions:
                stated = [passage for passage in stated or prose[:1] if not is_rule(passage.text)]
                found += _first_sections(stated, 1)
            elif path in (brief, product) or not (found or self._is_short(path)):
                found += _in_turns([*_opening(prose), *(stated or _first_sections(prose, 2))])
            if sum(size(passage.text) for passage in found) > _TURN_BYTES:
                break
        return found

    def testing(self) -> list[Passage]:
        """Test commands, and then what is said about the tests. Logs are only a last resort."""
        main = [self._core["techContext.md"], *self._instructions, *self._core.values()]
        passages = self._of(
            *dict.fromkeys([*main, *self._with(_has_test_command), *self._task_lists])
        )
        found = [_on_tests(passage) for passage in _ranked(passages, self._test_score)]
        if any(_has_test_command(passage.text) for passage in found):
            return found
        with_command = self._sources.passing(_has_test_command)
        logs = self._of(*[path for path in self._sources.further if path in with_command][:2])
        return [*found, *(_on_tests(p) for p in logs if _has_test_command(p.text))]

    def in_progress(self) -> list[Passage]:
        """Sections on current work. Whatever its heading, the active context opens with that."""
        active, *others = self._state_files
        current = [p for p in itertools.chain(active, *others) if stage_of(p) == "current"]
        on_work = (passage for passage in active if not is_about(topics.RULES, passage))
        opening = _opening([passage for passage in on_work if stage_of(passage) != "next"])
        opening = [p for p in opening if not (current and stage_of(p) == "done")]
        found = [*opening, *sorted(current, key=topics.is_vague)]
        # The first passage may say that all is done.
        found = [*found[:1], *_unticked(found[1:])]
        return _in_turns(found or (passage for file in others for passage in _opening(file)))

    def next_steps(self) -> list[Passage]:
        """Sections on what comes next, and open check boxes. Finished items are left out."""
        passages = [p for file in (*self._state_files, self._newest_plan) for p in file]
        planned = [p for p in passages if stage_of(p) == "next" and not p.is_code]
        boxes = [passage for passage in passages if _OPEN_BOX.search(passage.text)]
        if not any(map(stage_of, passages)):
            # In the usual outline, they follow the focus and the recent changes.
            context = [p for p in self._of(self._core["activeContext.md"]) if p.headings]
            planned = _first_sections(context, 3)[len(_first_sections(context, 2)) :]
        return _in_turns(_unticked([*sorted(planned, key=topics.is_vague), *boxes]), lead=2)

    def rules(self) -> list[Passage]:
        """Prohibitions, then requirements, with those that are set down as rules before others."""
        sources = self._sources
        paths = [*self._instructions, sources.own_rules, *self._core.values(), *self._with(is_rule)]
        paths += (path for path in sources.current if _is_named(topics.RULES, path))
        passages = [p for p in self._of(*dict.fromkeys(paths)) if not sources.is_from_template(p)]
        return [_lines_with(is_rule, passage) for passage in _ranked(passages, self._rule_score)]

    def decisions(self) -> list[Passage]:
        """The latest of a decision log, and the core files' sections on decisions."""
        logs = [p for p in self._sources.current if _is_named(topics.DECISIONS, p)]
        logs = [path for path in logs if path not in self._sources.notes][:_RECENT_NOTES]
        logged: list[Passage] = []
        for passages in map(self._of, logs):
            titled = [p for p in passages if is_about(topics.DECISIONS, p)] or passages
            firsts = list({p.section: p for p in reversed(titled)}.values())
            dates = [passage.date for passage in passages if passage.date]
            logged += firsts[::-1] if dates and dates[0] > dates[-1] else firsts
        core = self._of(self._core["activeContext.md"], self._core["systemPatterns.md"])
        stated = [p for p in core if is_about(topics.DECISIONS, p) and not p.is_code]
        return [*_in_turns([p for p in stated if stage_of(p) != "done"]), *logged]

    def other_facts(self) -> list[Passage]:
        """Corrections, known problems, new notes, and then the lasting facts."""
        sources = self._sources
        in_notes = set(sources.bank.folder("notes"))
        notes = [path for path in sources.current if path in in_notes][:_RECENT_NOTES]
        notes = [
            p for p in notes if p not in sources.notes or sources.notes[p].fact("kind") == "note"
        ]
        files = [self._of(path) for path in (*self._core.values(), *notes)]
        corrections = [p for file in files for p in file[-1:] if _CORRECTION.search(p.text)]
        problems = [
            passage
            for file in self._state_files
            for passage in file
            if is_about(topics.PROBLEMS, passage) and stage_of(passage) != "done"
        ]
        new = [passage for path in notes for passage in _first_sections(self._of(path), 1)]
        beside_brief = (path for name, path in self._core.items() if name != "projectbrief.md")
        short = [path for path in beside_brief if self._is_short(path)]
        rest = [
            *problems,
            *new,
            *self.lasting_facts(),
            *(p for p in self._of(*short) if not p.is_code),
        ]
        return [*corrections, *_in_turns(rest, turn=_TURN_BYTES // 3)]

    def lasting_facts(self) -> list[Passage]:
        """How the files on the technology and the patterns begin, and the instruction files."""
        paths = (
            self._core["techContext.md"],
            self._core["systemPatterns.md"],
            *self._own_instructions,
        )
        prose = ([passage for passage in self._of(path) if not passage.is_code] for path in paths)
        return _in_turns(passage for file in prose for passage in _opening(file))

    @cached_property
    def _task_lists(self) -> list[str]:
        return [path for path in self._sources.current if _TASK_LIST.search(path)][:_RECENT_NOTES]

    @cached_property
    def _state_files(self) -> list[list[Passage]]:
        """The passages of the active context, of the progress file, and of any list of tasks."""
        paths = [self._core["activeContext.md"], self._core["progress.md"], *self._task_lists]
        return [latest_first(self._of(path)) for path in paths]

    @cached_property
    def _newest_plan(self) -> list[Passage]:
        """The open items of the newest plan that has any, apart from wfm's starter steps."""
        in_plans = set(self._sources.bank.folder("plans"))
        plans = [path for path in self._sources.current if path in in_plans][:_RECENT_NOTES]
        own = (
            [p for p in self._of(path) if not self._sources.is_from_template(p)] for path in plans
        )
        return next(
            filter(None, ([p for p in plan if _OPEN_BOX.search(p.text)] for plan in own)), []
        )

    def _is_short(self, path: str) -> bool:
        return len(self._sources.text(path)) < 2 * _TURN_BYTES

    def _with(self, test: Callable[[str], bool]) -> list[str]:
        """The newest of the bank's current files whose text passes `test`."""
        found = self._sources.passing(test)
        return [path for path in self._sources.current if path in found][:_SEARCHED_FILES]

    def _test_score(self, passage: Passage) -> int:
        """How well the passage says how to test, or 0 if it does not."""
        is_titled, is_lasting = _is_titled(topics.TESTING, passage), not stage_of(passage)
        is_tech = passage.source == self._core["techContext.md"]
        is_first = is_tech or passage.source in self._instructions
        is_main = passage.source in (*self._core.values(), *self._instructions)
        if _has_test_command(passage.text):
            kind = 8
        elif not is_main:
            kind = int(is_about(topics.TESTING, passage) and is_lasting and not passage.is_code)
        elif passage.is_code:
            kind = 5 * bool(is_titled and is_lasting and _SHELL_BLOCK.match(passage.text))
        elif _RUNNER.search(passage.text):
            kind = 3
        else:
            is_mentioned = is_tech and topics.TESTING.search(passage.text.lower())
            kind = int(bool(is_mentioned or (is_titled and is_lasting)))
        return kind and kind + is_titled + 2 * is_lasting + is_main + 2 * is_first

    def _is_on_memory(self, passage: Passage) -> bool:
        """Whether it tells another tool how to keep a bank, which wfm's own rules cover.

        In a stock prompt, that is everything but a prohibition.
        """
        if passage.source in self._guides and strictness(passage.text.lower()) < 2:
            return True
        words = " ".join((*passage.headings, passage.lead, passage.text))
        return passage.source in self._instructions and bool(MEMORY_BANK.search(words))

    def _rule_score(self, passage: Passage) -> int:
        """How surely the passage is a hard rule of this project, or 0 if it is none."""
        sources, path = self._sources, passage.source
        level = 0 if passage.is_code else max(strictness(passage.text), strictness(passage.lead))
        if passage.is_code or self._is_on_memory(passage):
            return int(is_user_rules(path) and path not in self._guides)
        is_titled = is_about(topics.RULES, passage) or any(map(is_rule, passage.headings[-1:]))
        is_in_rules = is_user_rules(path) or path == sources.own_rules
        is_deliberate = is_in_rules or path in self._instructions or "/notes/" in path
        is_deliberate = is_deliberate or _is_named(topics.RULES, path)
        is_aside = not is_deliberate and path not in self._core.values()
        if not (level or is_titled or is_in_rules) or (is_aside and level + is_titled < 2):
            return 0
        is_work = stage_of(passage) is not None and not is_titled
        if is_work and level == 1 and not is_deliberate:
            return 0
        score = 3 * level + 2 * is_titled + 3 * is_deliberate + 4 * (path in sources.notes)
        return max(1, 2 + score - 4 * is_aside - 3 * is_work)


def _ranked(passages: Iterable[Passage], score: Callable[[Passage], int]) -> list[Passage]:
    """Those with a score, best first. Each counts a little less than its section's last one."""
    taken: Counter[tuple[str, int]] = Counter()
    worth: dict[Passage, float] = {}
    for points, passage in sorted(((score(p), p) for p in passages), key=lambda row: -row[0]):
        if points:
            worth[passage] = points - min(taken[passage.source, passage.section] / 2, 3)
            taken[passage.source, passage.section] += 1
    return sorted(worth, key=lambda passage: -worth[passage])


def _unticked(passages: Iterable[Passage]) -> Iterator[Passage]:
    """The passages without the items that are marked as done."""
    for passage in passages:
        first, *items = _NESTED_ITEM.split(passage.text)
        left = [item for item in items if not _TICKED.match(item)]
        if _OPEN_BOX.search(passage.text) or (not _TICKED.match(first) and (left or not items)):
            yield replace(passage, text="\n".join([first, *left]))


def _has_test_command(text: str) -> bool:
    lines = (line for line in text.split("\n") if any(word in line for word in _IN_EVERY_COMMAND))
    return any(map(_TEST_COMMAND.search, lines))


def _is_titled(topic: re.Pattern[str], passage: Passage) -> bool:
    return is_about(topic, passage) or bool(topic.search(label_of(passage)))


def _is_named(topic: re.Pattern[str], path: str) -> bool:
    name = path.rpartition("/")[2]
    return "/notes/" not in path and bool(
        topic.search(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name).lower())
    )


def _first_sections(passages: Sequence[Passage], count: int) -> list[Passage]:
    first = list(dict.fromkeys(passage.section for passage in passages))[:count]
    return [passage for passage in passages if passage.section in first]


def _opening(passages: Sequence[Passage]) -> list[Passage]:
    """The first section, and the second too if the first is little more than a name or a date."""
    first = _first_sections(passages, 1)
    is_short = sum(size(passage.text) for passage in first) < _PROSE_BYTES
    return _first_sections(passages, 2) if is_short else first


def _in_turns(passages: Iterable[Passage], turn: int = _TURN_BYTES, lead: int = 1) -> list[Passage]:
    """Interleave the sections, so that a long one does not keep out how the next one begins.

    Each section starts `turn` bytes after the one before, and the first is ahead by `lead` turns.
    """
    used: Counter[tuple[str, int]] = Counter()
    starts: dict[Passage, int] = {}
    for passage in dict.fromkeys(passages):
        if (section := (passage.source, passage.section)) not in used:
            used[section] = turn * (len(used) + lead - 1) if used else 0
        starts[passage] = used[section]
        used[section] += size(passage.text)
    return sorted(starts, key=starts.__getitem__)


def _on_tests(passage: Passage) -> Passage:
    def is_wanted(line: str) -> bool:
        return _has_test_command(line.strip()) or bool(
            _RUNNER.search(line) or topics.TESTING.search(line.lower())
        )

    return passage if is_about(topics.TESTING, passage) else _lines_with(is_wanted, passage)


def _lines_with(test: Callable[[str], bool], passage: Passage) -> Passage:
    """The passage with its first line, and of its other items or lines only those that pass."""
    text, is_by_line = passage.text, passage.is_code or passage.text.startswith("|")
    first, *rest = text.split("\n") if is_by_line else _NESTED_ITEM.split(text)
    kept = [part for part in rest if test(part)]
    if not kept or test(first) or ("```" in text and not passage.is_code):
        return passage
    return replace(passage, text="\n".join([first, *kept, *(rest[-1:] if passage.is_code else ())]))
