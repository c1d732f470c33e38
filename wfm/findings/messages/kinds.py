"""Which rule a fix belongs to, and what kind of change it is."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence

from wfm.checks.equivalence import is_prose
from wfm.checks.packages.locks import decides_packages
from wfm.checks.test_files import is_test
from wfm.findings import tools
from wfm.findings.messages.convention import Kind
from wfm.findings.model import Confidence, Finding
from wfm.findings.plan import Fix
from wfm.globs import matcher

_CI_FILES = (".github/workflows/", ".gitlab-ci.yml", ".gitea/workflows/", ".circleci/")
_NAMESPACE_END = re.compile(r"::|\.")
_RULE_CODE = re.compile(r"[A-Z]+\d+|\S+::\S+")


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})\b".replace("_", " "))


_SECURITY = _any_of(
    r"secur\w+ insecure vulnerab\w+ injection xss csrf ssrf traversal cwe cve hard_?coded_(?:pass"
    r"word|secret|credential|token|key)s? unsafe unsanitized untrusted"
)
_FAULT = _any_of(
    r"bugs?|bugprone correctness crash\w* leak\w* races? deadlocks? overflows? off_by_one wrong\w*"
    r" incorrect\w* broken fails? panics? swallow\w+ unhandled mutable_(?:argument_)?defaults?"
)
_PACKAGES = _any_of(r"bump\w* upgrade\w* downgrade pin\w* deps dependenc\w+ outdated versions? cve")
_TOPICS = {
    Kind.DOCS: _any_of(r"docs? documentation docstrings? comments? typos? spelling misspel\w+"),
    Kind.TEST: _any_of(r"tests? testing missingtest coverage"),
    Kind.PERFORMANCE: _any_of(r"perf performance inefficient quadratic"),
    Kind.STYLE: _any_of(r"style formatting whitespace indentation lint"),
    Kind.REFACTOR: _any_of(
        r"refactor\w* clean_?up tidy simplif\w+ readability maintainability complexity duplicat\w+"
        r" dead_code unused unneeded unnecessary redundant renam\w+ naming extract inline"
        r" moderni[sz]\w+ nit"
    ),
    Kind.FEATURE: _any_of("feature enhancement"),
}


def short_rule(finding: Finding) -> str:
    """The rule without its namespace. Semgrep's is the path of the file that defines it."""
    return _NAMESPACE_END.split(finding.category)[-1] or finding.category


def has_rule(finding: Finding) -> bool:
    """Whether its category is a tool or a tool's rule, and not a reviewer's heading."""
    is_a_tools = finding.region or _RULE_CODE.fullmatch(finding.category)
    return bool(is_a_tools or is_undescribed(finding) or tools.named(finding.source_workflow))


def is_undescribed(finding: Finding) -> bool:
    """Whether it is a bare edit, whose title is wfm's own."""
    return finding.is_hunk or finding.from_fixer


def is_plain_change(finding: Finding) -> bool:
    """Whether it is a part of a diff that names no tool, and so says nothing of its purpose."""
    return finding.is_hunk and (finding.is_own or finding.category == "patch")


def group_name(fix: Fix) -> tuple[str, Kind | None]:
    """Fixes of one name share a commit. A reviewer's category may mix fixes and tidying."""
    finding = fix.findings[0]
    if finding.thread:  # Comments have no rule in common.
        return finding.title.lower(), None
    if has_rule(finding):
        return finding.category.lower(), None
    return finding.category.lower(), _by_words(finding)


def kind_of(fixes: Sequence[Fix], *, is_equivalent: bool, changes_words: bool) -> Kind:
    """`is_equivalent` is whether the program stays the same."""
    paths = {path for fix in fixes for path in fix.paths}
    kinds = {_by_words(fix.findings[0]) for fix in fixes}
    if is_equivalent and not changes_words:
        return Kind.STYLE
    places: dict[Kind, Callable[[str], bool]] = {
        Kind.CI: matcher(_CI_FILES),
        Kind.DEPENDENCIES: decides_packages,
        Kind.DOCS: is_prose,
        Kind.TEST: is_test,
    }
    if placed := next((kind for kind, has in places.items() if all(map(has, paths))), None):
        said = (_words(f"{fix.findings[0].category} {fix.findings[0].title}") for fix in fixes)
        is_setting = placed is Kind.DEPENDENCIES and not any(map(_PACKAGES.search, said))
        return Kind.CHORE if is_setting else placed
    if is_equivalent and not kinds & {Kind.STYLE, Kind.TEST}:
        return Kind.DOCS
    return _strongest(kinds)


def _by_words(finding: Finding) -> Kind:
    category = _words(finding.category)
    if is_plain_change(finding):
        return Kind.CHORE
    if not has_rule(finding):
        return _of_review(category, _words(finding.title))
    # A tool calls a fix safe if it keeps the behaviour.
    title = "" if is_undescribed(finding) else finding.title
    said = f"{category} {_words(finding.rule_name)} {_words(title)}"
    return _of_rule(said, is_safe=finding.confidence is Confidence.HIGH)


@functools.lru_cache(maxsize=1024)
def _of_rule(said: str, *, is_safe: bool) -> Kind:
    if not is_safe and (_SECURITY.search(said) or _FAULT.search(said)):
        return Kind.FIX
    return Kind.PERFORMANCE if _TOPICS[Kind.PERFORMANCE].search(said) else Kind.REFACTOR


def _of_review(category: str, title: str) -> Kind:
    """The title can overrule the category. A change is a fix unless it is said to be less."""
    stated = _topic(category, _TOPICS)
    if stated in (Kind.DOCS, Kind.TEST):
        return stated
    if _SECURITY.search(f"{category} {title}") or _FAULT.search(title):
        return Kind.FIX
    # In a title, "test" or "comment" is as likely to be about the program's own subject.
    if re.search(r"\b(?:typos?|docstrings?)\b", title) and not _FAULT.search(category):
        return Kind.DOCS
    return stated or _topic(title, (Kind.REFACTOR, Kind.PERFORMANCE)) or Kind.FIX


def _topic(text: str, kinds: Iterable[Kind]) -> Kind | None:
    return next((kind for kind in kinds if _TOPICS[kind].search(text)), None)


def _strongest(kinds: set[Kind]) -> Kind:
    """The kind of a commit that has all of these."""
    if len(kinds) == 1:
        return min(kinds)
    leading = (kind for kind in (Kind.FEATURE, Kind.FIX, Kind.CHORE) if kind in kinds)
    return next(leading, Kind.REFACTOR)


@functools.lru_cache(maxsize=1024)
def _words(text: str) -> str:
    """Lower-case words, without the code that the text quotes."""
    text = re.sub(r"`[^`]*`|'[^' ]*'", " ", text[:500])
    return " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))
