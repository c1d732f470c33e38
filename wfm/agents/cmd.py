"""Any shell command as an agent: the prompt on stdin, the answer on stdout, progress on stderr."""

from dataclasses import replace

from wfm.agents import headless
from wfm.agents.base import AgentError
from wfm.agents.headless import Reply, Request
from wfm.agents.stream import MAX_ANSWER_BYTES, too_much_output
from wfm.process import COULD_NOT_START
from wfm.text import one_line, without_colour


class CommandDriver:
    def __init__(self, command: str) -> None:
        self.name = f"cmd:{command}"
        self._command = command

    def ask(self, request: Request) -> Reply:
        name = f'"{one_line(self.name, 60)}"'
        answer = bytearray()

        def collect(line: bytes) -> None:
            answer.extend(line)
            if len(answer) > MAX_ANSWER_BYTES:
                raise too_much_output(name)

        def report(line: bytes) -> None:
            if text := one_line(without_colour(line.decode(errors="replace")), 100):
                request.progress(text)

        variables = {"WFM_ACCESS": request.access, "WFM_MODEL": request.model or ""}
        variables["WFM_WEB"] = "1" if request.web else ""
        request = replace(request, env={**variables, **request.env})
        done = headless.run(name, ["/bin/sh", "-c", self._command], request, collect, report)
        if done.succeeded:
            return Reply(answer.decode("utf-8-sig", errors="replace"))
        detail = headless.error_detail(done.stdout + done.stderr)
        if done.exit_code in COULD_NOT_START:
            hint = f"it runs in {request.cwd}: give a script that is not committed by its full path"
            raise AgentError("missing", f"{name} could not be started", hint, detail=detail)
        hint = "run it by hand, with a prompt on its standard input"
        raise AgentError("crash", f"{name} exited with code {done.exit_code}", hint, detail=detail)
