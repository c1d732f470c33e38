"""The table of commands. To add one, write its function in this package and list it here."""

COMMAND_GROUPS = {
    "Start here": {
        "prove": ("prove:prove", "Show which parts of your change the tests hold"),
        "implement": ("implement:implement", "Commit the fixes that pass your checks to a branch"),
        "init": ("setup:init", "Create the memory bank and the settings"),
        "connect": ("setup:connect", "Give a coding agent wfm's hooks, tools and skill"),
        "run": ("run:run", "Plan a request, and drive an agent through it"),
    },
    "Set up": {
        "hooks": ("setup:hooks", "Install or remove the git hooks"),
        "completion": ("completion:completion", "Print the completion script for a shell"),
    },
    "Remember": {
        "session": ("memory:session", "Start a session with a briefing, or end it"),
        "task": ("memory:task", "Open and close a task log"),
        "focus": ("memory:focus", "Record what this branch is about"),
        "steps": ("memory:steps", "List the open next steps, or close some"),
        "remember": ("memory:remember", "Store a note or a decision"),
        "recall": ("memory:recall", "Search the memory bank"),
        "error": ("memory:error", "Record an error, and show similar ones"),
        "save": ("memory:save", "Commit wfm's files, and nothing else"),
        "memory": ("memory:memory", "Verify, seal, tidy or restore the memory bank"),
    },
    "Run workflows": {
        "route": ("route:route", "Show which workflows a request needs"),
        "workflows": ("workflows:workflows", "List the workflows, or import one"),
        "explain": ("workflows:explain", "Explain a workflow, a run, a pattern or a proposal"),
        "status": ("status:status", "Show a run's status"),
        "history": ("status:history", "List the runs"),
        "comments": ("comments:comments", "Run the commands in issue comments"),
    },
    "Work through a run, as its agent": {
        "start": ("agent_steps:start", "Start a workflow in this checkout"),
        "next": ("agent_steps:next_", "Print the open phase's prompt"),
        "submit": ("agent_steps:submit", "Submit the phase, and have its gates checked"),
        "ask": ("agent_steps:ask", "Ask the user a question"),
        "checkpoint": ("agent_steps:checkpoint", "Pause the run"),
        "resume": ("agent_steps:resume", "Continue a paused or interrupted run"),
    },
    "Decide about a run, as a person": {
        "approve": ("approvals:approve", "Approve the waiting phase"),
        "reject": ("approvals:reject", "Send the waiting phase back to the agent"),
        "modify": ("approvals:modify", "Change the run's scope"),
        "answer": ("approvals:answer", "Answer the agent's question"),
        "retry": ("approvals:retry", "Give the run more attempts"),
        "skip": ("approvals:skip", "Skip a phase"),
        "switch": ("approvals:switch", "Start another workflow on the same request"),
        "abort": ("approvals:abort", "End the run"),
    },
    "Improve": {
        "learn": ("learning:learn", "Find patterns in past runs, and propose amendments"),
        "patterns": ("learning:patterns", "List, confirm or dismiss the patterns"),
        "proposals": ("proposals:proposals", "List, approve or reject proposed amendments"),
        "dashboard": ("dashboard:dashboard", "Write an HTML report of runs, findings and memory"),
    },
    "Maintain": {
        "revert": ("implement:revert", "Undo fixes that `implement` landed"),
        "check": ("check:check", "Grade the workflows, and find damaged files or secrets"),
        "doctor": ("doctor:doctor", "Diagnose git, the memory bank, hooks and agents"),
        "prune": ("prune:prune", "Delete old runs and caches"),
    },
    "Called by coding agents": {
        "mcp": ("setup:mcp", "Serve the tools and the memory bank over MCP"),
        "hook": ("setup:hook", "Handle an agent's hook event"),
    },
}
"""By heading in `wfm --help`: each command's `module:function`, and its summary.

A module is imported only when one of its commands is used, which keeps start-up fast.
"""

COMMANDS = {name: entry for group in COMMAND_GROUPS.values() for name, entry in group.items()}

WINDOWS_COMMANDS = {
    *COMMAND_GROUPS["Remember"],
    *("init", "completion", "workflows", "route", "check"),
}
"""The other commands start /bin/sh or kill process groups."""
