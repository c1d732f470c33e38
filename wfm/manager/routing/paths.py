"""Which path a workflow will take for a request, by the workflow's own expressions."""

import contextlib

from wfm.manager.routing.knowledge import Known


def foresee(request: str, known: Known) -> tuple[str, str] | None:
    """The path and the reason, unless they depend on more than the request and the inputs."""
    if not known.path_rules:
        return None
    from wfm.workflows import language  # Slow to import.

    variables = {**known.inputs, "request": request}
    for name, expression in known.path_rules.items():
        with contextlib.suppress(language.LanguageError):
            variables[name] = language.evaluate(expression, variables)
    match variables.get(name):
        case [str(path), str(why)]:
            return path, why
    return None
