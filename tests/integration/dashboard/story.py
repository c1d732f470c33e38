"""A small shop's history, from real runs of wfm, pytest and ruff. Only the agent is scripted."""

import os
from unittest import mock

import wfm
from wfm import write_dashboard
from wfm.learning.learn import learn
from wfm.routing.plan import plan_for

from helpers import project_python
from helpers.projects import ORIGINAL_ENV, Project
from helpers.runs import PYTEST, RunDriver

PRICES = '''\
"""Prices, in cents."""

import os
from typing import List, Optional

import shop.currencies


def total(prices: List[int]) -> int:
    return sum([price for price in prices])


def discount(price: int, percent: Optional[int]) -> int:
    if percent == None:
        return price
    return price - price * percent // 100


def label(price: int) -> str:
    l = "{}.{:02}".format(price // 100, price % 100)
    return l
'''
FILES = {
    "README.md": "# shop\n\nPrices, carts and receipts for a small shop.\n",
    ".gitignore": "__pycache__/\n",
    "shop/__init__.py": "SYMBOLS = {}\n",
    "shop/currencies.py": 'from shop import SYMBOLS\n\nSYMBOLS["EUR"] = "€"\n',
    "shop/prices.py": PRICES,
    "shop/tax.py": "RATE = 19\n",
    "shop/limits.py": "MAX_ITEMS = 50\nMAX_COUPONS = 1\nFREE_SHIPPING = 5000\n",
    "specs/refunds.md": "# Refunds\n\nA customer can have an order refunded.\n",
    "tests/test_shop.py": (
        "from shop import SYMBOLS, limits, prices\n\n\n"
        "def test_total():\n    assert prices.total([250, 199]) == 449\n\n\n"
        "def test_euros_are_known():\n    assert 'EUR' in SYMBOLS\n\n\n"
        "def test_limits_are_positive():\n"
        "    assert all(v > 0 for k, v in vars(limits).items() if k.isupper())\n"
    ),
}
SCAN = "ruff check --isolated --no-cache --select F,E,UP,C4,RET --output-format json shop"
GAPS = {
    "Partial refunds are not defined": "CRITICAL",
    "No deadline for a refund": "HIGH",
    "What happens to a used coupon": "HIGH",
    "Rounding of the tax share": "MEDIUM",
    "Who may issue a refund": "MEDIUM",
    "The receipt's wording": "LOW",
}


def page_in(directory):
    """The address of the page. All is made in `directory`, which is also the home meanwhile."""
    (directory / ".gitconfig").write_text(
        "[user]\nname = maintainer\nemail = shop@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    path = os.pathsep.join([str(project_python.create(directory / "python")), ORIGINAL_ENV["PATH"]])
    sealed = {"HOME": str(directory), "PATH": path, "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}
    sealed["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    with mock.patch.dict(os.environ, sealed, clear=True):
        return write_dashboard(cwd=_tell(Project.create(directory / "shop")).root).url


def _tell(project):
    project.commit(FILES)
    wfm.init(test=PYTEST, cwd=project.root)
    wfm.remember("The VAT rate is in `shop/tax.py`, and nowhere else", cwd=project.root)
    wfm.remember("Prices are whole cents; see `shop/prices.py`", cwd=project.root)
    project.commit()
    _small_fix(project, "Raise the cart limit to 80 items", "MAX_ITEMS", 80, slips=1)
    _small_fix(project, "Lower free shipping to 40 euros", "FREE_SHIPPING", 4000, slips=2)
    _small_fix(project, "Allow three coupons on one order", "MAX_COUPONS", 3, slips=5)
    _small_fix(project, "Fix the coupon limit, which is off by one", "MAX_COUPONS", 2, slips=2)
    (raised,) = learn(cwd=project.root).proposals
    assert project.wfm("proposals", "approve", raised.id).returncode == 0
    project.commit()
    _small_fix(project, "Set the smallest order to 5 euros", "MIN_ORDER", 500, asks=True)
    _small_fix(project, "Keep an idle cart for 14 days", "CART_DAYS", 14, asks=True)
    _on_a_branch(project)
    _plan_refunds(project)
    _small_fix(project, "Cap a gift card at 200 euros", "MAX_GIFT_CARD", 20000, asks=True)
    wfm.implement(scan=SCAN, yes=True, cwd=project.root)
    learn(cwd=project.root)
    wfm.set_focus("Coupons and refunds, in time for the spring sale", cwd=project.root)
    project.git("mv", "shop/tax.py", "shop/vat.py")
    project.commit()
    _await_approval(project)
    return project


def _small_fix(project, request, name, value, slips=0, asks=False):
    """The agent says that it is done `slips` times before it is."""
    limits = (project.root / "shop/limits.py").read_text().splitlines(keepends=True)
    others = "".join(line for line in limits if not line.startswith(name))
    run = RunDriver(project, "feature", request, path="light")
    if asks:
        run.ask("Does a limit include VAT?")
        run.answer("Yes")
    for written in [-value] * slips + [value]:
        if run.now.status == "running":
            files = {"shop/limits.py": f"{others}{name} = {written}\n"} | _test_of(name, value)
            run.do("quick_fix", files, summary=f"{name} is now {value}, and the tests pass.")
    if run.now.status != "completed":
        project.git("checkout", "--", "shop", "tests")
        project.git("clean", "-fq", "tests")
    project.commit()


def _test_of(name, value):
    test = f"from shop import limits\n\n\ndef test_value():\n    assert limits.{name} == {value}\n"
    return {f"tests/test_{name.lower()}.py": test}


def _plan_refunds(project):
    spec, request = "specs/refunds.md", "Refine the refund spec, and build it"
    parts = {"workflows": ["spec_refinement", "feature"], "inputs": {"spec": spec, "path": "light"}}
    plan = plan_for(request, **parts, cwd=project.root)
    run = RunDriver.__new__(RunDriver)  # A plan is not begun with `start`.
    run.project, run.now = project, wfm.run(plan, agent="self", cwd=project.root)
    run.id = run.now.run
    gaps = [{"title": title, "severity": severity} for title, severity in GAPS.items()]
    run.do("survey", gaps=gaps, findings=[], conflicts=[])
    for numbers in ([1], [2, 4], [3, 5], [6, 7]):
        ids = [f"GAP-GEN-{number:03}" for number in numbers]
        text = f"{(project.root / spec).read_text()}\nThis settles {' and '.join(ids)}.\n"
        proposed = [{"id": id, "state": "PROPOSED"} for id in ids]
        run.do("propose", {spec: text}, gaps=proposed, findings=[])
        new = [{"title": "Refunds to a closed card", "severity": "HIGH"}] if 2 in numbers else []
        run.do("review", verdicts=[{"id": id, "verdict": "accept"} for id in ids], gaps=new)
        if run.now.phase == "mediate":
            run.do("mediate", questions=[], good_enough=False, gaps=[])
    limits = (project.root / "shop/limits.py").read_text()
    files = {"shop/limits.py": f"{limits}REFUND_DAYS = 30\n"} | _test_of("REFUND_DAYS", 30)
    run.do("quick_fix", files, summary="Refunds end after 30 days.")
    assert run.now.status == "completed", run.now
    project.commit()


def _on_a_branch(project):
    script = project.root.parent / "agent.sh"
    script.write_text(
        "sed 's/Prices, carts/Prices, baskets/' README.md > new && mv new README.md\n"
        """echo '{"summary": "The README now says baskets."}'\n"""
    )
    request, agent = "Reword carts to baskets in the README", f"cmd:sh {script}"
    done = wfm.run(request, workflow="feature", agent=agent, cwd=project.root)
    assert done.status == "completed", done


def _await_approval(project):
    run = RunDriver(project, "tdd", "Let coupons expire at the end of their last day")
    run.do("size", size="standard", domains=["backend"], challenges=["Time zones"], questions=[])
    requirement = {"id": "R1", "behaviour": "A coupon is valid on its last day, and not after"}
    requirement["test"] = "test_the_last_day_counts"
    design = {"design": "One function that compares dates.", "files": ["shop/coupons.py"]}
    run.do("design", answer=design | {"requirements": [requirement]})
    run.approve()
    test = (
        "from datetime import date\n\nfrom shop.coupons import is_valid\n\n\n"
        "def test_the_last_day_counts():\n"
        "    assert is_valid(last_day=date(2030, 5, 1), today=date(2030, 5, 1))\n"
    )
    code = "def is_valid(last_day, today):\n    return {}\n".format
    run.do("red", {"tests/test_coupons.py": test, "shop/coupons.py": code(False)})
    run.do("green", {"shop/coupons.py": code("today < last_day")}, "All tests pass.")
    run.do("green", {"shop/coupons.py": code("today <= last_day")}, "The last day now counts.")
    assert run.at == ("waiting", "green"), run.now
