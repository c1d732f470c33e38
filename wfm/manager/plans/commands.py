"""The command line that a command in plain words stands for."""

from wfm.engine.lookup import Cwd, find
from wfm.errors import InputError
from wfm.git.checkout import Checkout
from wfm.manager.routing.result import Command
from wfm.store import homes
from wfm.store.standings import FINDINGS_FILE

_OF_A_RUN = ("status", "abort", "checkpoint", "resume")


def arguments_of(command: Command, cwd: Cwd = ".") -> list[str]:
    name, about = command.name, command.argument
    if name == "implement":
        return [name, _with_findings(Checkout.discover(cwd), about)]
    if not about:
        return [name]
    return [name, "--run", about] if name in _OF_A_RUN else [name, about]


def _with_findings(checkout: Checkout, about: str | None) -> str:
    """The newest run that left findings: of this workflow, with this id, or of any."""
    runs = homes.all_runs(checkout)
    for standing in runs:
        is_meant = about in (standing.workflow, standing.run) if about else not standing.parent
        is_meant = is_meant or bool(about and standing.run.endswith(f"_{about}"))
        if is_meant and (find(checkout, standing.run).folder / FINDINGS_FILE).is_file():
            return standing.run
    which = f"run of {about}" if about else "analysis"
    raise InputError(f"no {which} has completed with findings", "`wfm history` lists the runs")
