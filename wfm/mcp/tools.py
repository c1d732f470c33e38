"""The MCP tools. Their names and arguments are public, and agents read their docstrings.

No tool takes a shell command or an autonomy level, or makes a person's decision. An optional
argument is empty rather than null, which keeps the schemas short and valid for every host.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, ToolAnnotations
from pydantic import BeforeValidator, Field, WithJsonSchema

import wfm
from wfm.agents import AGENTS
from wfm.agents.policy import script_deny_reason
from wfm.engine.explain import list_workflows
from wfm.engine.status import Position
from wfm.engine.submit import as_job
from wfm.findings.fixers.discovery import NoToolsError
from wfm.mcp import calls
from wfm.mcp.calls import Document, run_in_thread, run_job
from wfm.memory.score import PENALTIES, REWARDS
from wfm.memory.sessions import DEFAULT_BUDGET
from wfm.proof.job import prove_as_job
from wfm.proof.report import Requirement
from wfm.routing.run import preview_plan, write_fixes

_Method = TypeVar("_Method", bound=Callable[..., Any])
RunId = Annotated[str, Field(description="Needed only if several runs are open.")]
PhaseId = Annotated[str, Field(description="Needed only if several phases are open.")]
Request = Annotated[str, Field(description="What the user wants, in their words.")]
Inputs = Annotated[dict[str, Any], Field(description="The workflow's inputs, by name.")]
Texts = tuple[str, ...]
# Not a union, for which the SDK would parse text that looks like JSON.
Answer = Annotated[
    str,
    BeforeValidator(lambda it: it if isinstance(it, str) else json.dumps(it, ensure_ascii=False)),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "object"}]}),
]

ANNOTATIONS: dict[str, ToolAnnotations] = {}
"""Each tool's annotations, by tool name."""


def _tool(effect: Literal["reads", "adds", "runs commands"]) -> Callable[[_Method], _Method]:
    """Register a tool. One that may run a project's commands is marked as destructive."""

    def register(method: _Method) -> _Method:
        ANNOTATIONS[method.__name__] = ToolAnnotations(
            read_only_hint=effect == "reads",
            destructive_hint=effect == "runs commands",
            open_world_hint=effect == "runs commands",
        )
        return method

    return register


def _doc(description: str) -> Any:
    return Field(description=description)


@dataclass(frozen=True)
class Tools:
    cwd: Path

    @_tool("adds")
    async def briefing(
        self,
        call: Context,
        budget: Annotated[int, _doc("The maximum size, in bytes.")] = DEFAULT_BUDGET,
    ) -> CallToolResult:
        """Get the project's rules, current state, open work and next steps from its memory bank.
        Call it at the start of a session and after a compaction, unless you were just given it."""
        hello = call.session.client_params
        client = hello.client_info.name.lower() if hello else None
        agent = next((each.name for each in AGENTS.values() if each.mcp_client == client), None)
        return await self._call(call, wfm.session_start, budget=budget, agent=agent)

    @_tool("adds")
    async def remember(
        self,
        call: Context,
        text: Annotated[str, _doc("Put paths and symbols in backticks.")],
        title: str = "",
        decision: Annotated[bool, _doc("Store the text as a decision.")] = False,
        context: Annotated[str, _doc("For a decision: the problem that it solves.")] = "",
        alternatives: Annotated[str, _doc("For a decision: what else was considered.")] = "",
        consequences: Annotated[str, _doc("For a decision: the accepted trade-offs.")] = "",
        supersedes: Annotated[str, _doc("The path or id of a note that this replaces.")] = "",
    ) -> CallToolResult:
        """Store a fact or a decision that a later session will need and the code does not show.
        Stores no duplicate. Returns similar notes; to replace one, call again with `supersedes`."""
        parts = {"context": context, "alternatives": alternatives, "consequences": consequences}
        return await self._call(
            call, wfm.remember, text, title=title, decision=decision, supersedes=supersedes, **parts
        )

    @_tool("reads")
    async def recall(
        self, call: Context, query: str, limit: Annotated[int, Field(ge=1, le=20)] = 5
    ) -> CallToolResult:
        """Search notes, decisions, instruction files, earlier tasks, errors with their fixes,
        unmerged fixes and open findings. Returns paths with excerpts, and marks stale ones."""
        return await run_in_thread(
            call,
            lambda _: {"results": list(map(asdict, wfm.recall(query, limit=limit, cwd=self.cwd)))},
        )

    @_tool("adds")
    async def task_start(
        self,
        call: Context,
        title: str,
        goal: str = "",
        criteria: Annotated[Texts, _doc("What must hold when it is done.")] = (),
        plan: Annotated[Texts, _doc("The steps.")] = (),
    ) -> CallToolResult:
        """Open a log for one piece of work, and get related memories. Not needed in a run."""
        return await self._call(
            call, wfm.task_start, title, goal=goal, criteria=criteria, plan=plan
        )

    @_tool("adds")
    async def task_done(
        self,
        call: Context,
        summary: str = "",
        next_steps: Annotated[Texts, _doc("For the next session.")] = (),
        closes: Annotated[Texts, _doc("The ids of open next steps that are now done.")] = (),
        challenges: str = "",
        decisions: str = "",
        rewards: Annotated[Texts, _doc(f"Optional, for scoring: {', '.join(REWARDS)}.")] = (),
        penalties: Annotated[Texts, _doc(f"Optional, for scoring: {', '.join(PENALTIES)}.")] = (),
        task: Annotated[str, _doc("The task's id, if several are open.")] = "",
    ) -> CallToolResult:
        """Close the open task's log. wfm takes its files and commits from git."""
        return await self._call(
            call,
            wfm.task_done,
            summary,
            next_steps=next_steps,
            closes=closes,
            challenges=challenges,
            decisions=decisions,
            rewards=rewards,
            penalties=penalties,
            task=task or None,
        )

    @_tool("reads")
    async def workflows(self, call: Context) -> CallToolResult:
        """List the workflows, with a summary of each. Choose from these for `run` or `start`."""
        return await run_in_thread(
            call, lambda _: {"workflows": list(map(asdict, list_workflows(cwd=self.cwd)))}
        )

    @_tool("reads")
    async def route(self, call: Context, request: Request) -> CallToolResult:
        """Get a suggestion of workflows, from keywords. Your own choice outranks it."""
        return await self._call(call, wfm.route, request)

    @_tool("runs commands")
    async def run(
        self,
        call: Context,
        request: Request,
        workflows: Annotated[Texts, _doc("Your choice, in order. Else wfm guesses.")] = (),
        scope: Annotated[Texts, _doc("Overrides the paths that the request names.")] = (),
        inputs: Inputs = {},  # noqa: B006
        yes: Annotated[bool, _doc("Accept the plan, and run its commands.")] = False,
    ) -> CallToolResult:
        """Plan a request. Choose its `workflows` yourself: `feature` for an ordinary change or fix.
        Without `yes` you get the plan in `message`, to show to the user. With `yes` the run
        starts: do what `prompt` says, then call `submit`."""

        def work(progress: Callable[[str], None]) -> calls.Document:
            cwd = self.cwd
            plan = wfm.plan_for(request, workflows=workflows, scope=scope, inputs=inputs, cwd=cwd)
            if yes and plan.pin and not plan.route.unsure:
                return calls.position_document(
                    wfm.run(plan, agent="self", cwd=cwd, progress=progress)
                )
            return calls.position_document(preview_plan(plan, cwd))

        return await run_in_thread(call, work)

    @_tool("runs commands")
    async def start(
        self,
        call: Context,
        workflow: Annotated[str, _doc("Such as tdd or feature. `workflows` lists them.")],
        request: Request,
        inputs: Inputs = {},  # noqa: B006
    ) -> CallToolResult:
        """Start a run of a workflow. Do what the returned `prompt` says, then call `submit`."""
        return await self._advance_run(call, wfm.start, workflow, request, inputs=inputs)

    @_tool("runs commands")
    async def next(self, call: Context, run: RunId = "", phase: PhaseId = "") -> CallToolResult:
        """Get the open phase's `prompt`, or find out what the run is waiting for.
        Call it after the user has approved or answered, or if you have lost the prompt."""
        return await self._job(call, wfm.next_step, run=run or None, phase=phase or None)

    @_tool("runs commands")
    async def submit(
        self,
        call: Context,
        answer: Annotated[Answer, _doc("A summary, or the JSON that the prompt asks for.")] = "",
        run: RunId = "",
        phase: PhaseId = "",
    ) -> CallToolResult:
        """Submit the open phase. wfm runs its checks, which can take minutes, and returns the
        next `prompt`, or `refusals` to fix before you submit again.
        If `status` is then `waiting`, stop and tell the user `message` and `choices`."""
        return await self._job(call, wfm.submit, answer, run=run or None, phase=phase or None)

    @_tool("adds")
    async def ask(self, call: Context, question: str, run: RunId = "") -> CallToolResult:
        """Pause the run until the user answers a question. Then stop, and ask them."""
        return await run_in_thread(
            call,
            lambda _: calls.position_document(wfm.ask(question, run=run or None, cwd=self.cwd)),
        )

    @_tool("reads")
    async def status(self, call: Context, run: RunId = "") -> CallToolResult:
        """Get a run's status, without its prompt. This works even while checks run."""
        return await run_in_thread(
            call,
            lambda _: calls.position_document(
                wfm.status(run=run or None, cwd=self.cwd), brief=True
            ),
        )

    @_tool("runs commands")
    async def resume(self, call: Context, run: RunId = "") -> CallToolResult:
        """Continue a `paused` run. Only the user can resume a run from another clone."""
        return await self._advance_run(call, wfm.resume, run=run or None)

    @_tool("runs commands")
    async def prove(
        self,
        call: Context,
        base: Annotated[str, _doc("What the change began from, if not the default branch.")] = "",
        require: Annotated[
            Requirement, _doc("With pinned, a test must also fail when the code is mutated.")
        ] = "executed",
        budget: Annotated[float, _doc("Seconds for mutants. 0 is the default time.")] = 0,
    ) -> CallToolResult:
        """Run the project's tests on your change, and learn which parts of it they hold: untested
        lines, edits that no test notices, hollow or weakened tests, and hunks that break tests.
        Call it before you say that a change to code is done. It changes no file."""
        options: Document = {"base": base or None, "require": require, "budget": budget or None}
        return await run_job(
            call, lambda caller: calls.proof_document(prove_as_job(caller, cwd=self.cwd, **options))
        )

    @_tool("runs commands")
    async def implement(
        self,
        call: Context,
        sources: Annotated[
            Texts,
            _doc("Report files (findings JSON, SARIF, a linter's JSON, a diff) or run ids."),
        ] = (),
        findings: Annotated[
            tuple[dict[str, Any], ...],
            _doc(
                "Your own findings, each with id, file_path, line_start, title, category, "
                "severity, confidence (HIGH, MEDIUM, LOW), current_code (exact) and "
                "suggested_fix (the code that replaces it)."
            ),
        ] = (),
        fixers: Annotated[
            Texts, _doc("Commands that rewrite files. Each of their edits is a finding.")
        ] = (),
        uncommitted: Annotated[
            bool,
            _doc("Take the uncommitted hunks, to find those that break the tests."),
        ] = False,
        from_branch: Annotated[str, _doc("Take the hunks of this branch.")] = "",
        review: Annotated[
            str, _doc("A pull request's number or URL: take its unresolved comments.")
        ] = "",
        reply: Annotated[bool, _doc("With review, post the result on the pull request.")] = False,
        include_untested: Annotated[bool, _doc("Do not hold back untested fixes.")] = False,
        severity: Annotated[
            Literal["critical", "high", "medium", "low"], _doc("The minimum severity.")
        ] = "low",
        categories: Annotated[Texts, _doc("Only these categories or rules.")] = (),
        paths: Annotated[Texts, _doc("Only these files, directories or globs.")] = (),
        ids: Annotated[Texts, _doc("Only these findings.")] = (),
        group: Annotated[
            Literal["category", "file", "single", "finding"], _doc("How to group fixes in commits.")
        ] = "category",
        branch: Annotated[str, _doc("The branch to create.")] = "",
        agent: Annotated[
            Literal["none", "self"],
            _doc("With self, a run starts in which you write the missing fixes."),
        ] = "none",
        dry_run: Annotated[bool, _doc("Only return the patch.")] = False,
        yes: Annotated[bool, _doc("Accept the plan, and run its commands.")] = False,
    ) -> CallToolResult:
        """Commit the fixes that pass the checks to a new branch, and list those that fail.
        Fixes that no test runs are `held_back` on `untested_branch`: tell the user of those, and
        of any with a `review`. The checkout is not touched. Without `yes` nothing runs, and you get
        the `plan`. A report can contain commands: read `plan.commands`, and if the user would
        agree to them, call again with `yes`. Given no findings, it uses the project's linters."""
        return await run_in_thread(
            call,
            lambda progress: _implement(
                sources,
                findings,
                self.cwd,
                progress,
                fixer=fixers,
                preview=False,
                uncommitted=uncommitted,
                from_branch=from_branch or None,
                review=review or None,
                no_reply=not reply,
                include_untested=include_untested,
                severity=severity,
                categories=categories,
                paths=paths,
                ids=ids,
                group=group,
                branch=branch or None,
                agent=None if agent == "none" else agent,
                dry_run=dry_run,
                yes=yes,
            ),
        )

    @_tool("runs commands")
    async def revert(
        self,
        call: Context,
        findings: Annotated[Texts, _doc("Ids of landed findings, or whole rules.")],
        run: Annotated[str, _doc("The run that landed them, if not the newest.")] = "",
        alone: Annotated[bool, _doc("Fail if a later fix would have to go too.")] = False,
        branch: Annotated[str, _doc("The branch to create.")] = "",
        yes: Annotated[bool, _doc("Check and commit. Otherwise you only get the patch.")] = False,
    ) -> CallToolResult:
        """Undo fixes that `implement` landed, in a verified commit on a branch. Later fixes that
        depend on them are `taken_along`: tell the user of those."""
        options: Document = {"run": run or None, "alone": alone, "branch": branch or None}
        return await run_in_thread(
            call,
            lambda progress: wfm.revert(
                findings, dry_run=not yes, cwd=self.cwd, progress=progress, **options
            ).model_dump(mode="json"),
        )

    async def _call(
        self, call: Context, function: Callable[..., Any], *args: Any, **options: Any
    ) -> CallToolResult:
        return await run_in_thread(call, lambda _: asdict(function(*args, cwd=self.cwd, **options)))

    async def _job(
        self, call: Context, command: Callable[..., Position], *args: Any, **options: Any
    ) -> CallToolResult:
        return await run_job(
            call,
            lambda caller: calls.position_document(
                as_job(command, caller, *args, cwd=self.cwd, **options)
            ),
        )

    async def _advance_run(
        self, call: Context, function: Callable[..., Position], *args: Any, **options: Any
    ) -> CallToolResult:
        return await run_in_thread(
            call,
            lambda progress: calls.position_document(
                function(*args, cwd=self.cwd, progress=progress, **options)
            ),
        )


def _implement(
    sources: Sequence[str],
    findings: Sequence[Document],
    cwd: Path,
    progress: Callable[[str], None],
    **options: Any,
) -> Document:
    for command in options["fixer"]:  # The agent's own hooks see only its shell commands.
        if reason := script_deny_reason(command, str(cwd)):
            raise wfm.InputError(f"the fixer `{command}` is not allowed", reason)
    own = [wfm.Source("findings", json.dumps(findings).encode())] if findings else []
    try:
        report = wfm.implement(*dict.fromkeys(sources), *own, cwd=cwd, progress=progress, **options)
    except NoToolsError as error:
        error.hint = (
            "give `sources`, `findings`, `fixers`, `uncommitted`, `from_branch` or `review`"
        )
        raise
    if report.outcome == "accepted":
        return calls.position_document(write_fixes(report, cwd=cwd, progress=progress))
    return calls.report_document(report)
