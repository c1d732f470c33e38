"""The short notation for a phase's output, such as `{files: [text], size: small | large}`."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model

from wfm.text import did_you_mean
from wfm.yamlfile import Location

Shape = Mapping[str, Any]
LEDGERS = ("findings", "gaps", "verdicts")
"""The lists that wfm keeps for a whole run. Each is both a field's name and its type."""
SOME_VERDICTS = "optional verdicts"
"""The type of `verdicts` in a phase that need not judge every entry."""

_TEXT = Annotated[str, Field(min_length=1)]
_TYPES: dict[str, tuple[Any, Any]] = {
    "text": (_TEXT, ""),
    "path": (_TEXT, ""),
    "number": (int | Annotated[float, Field(allow_inf_nan=False)], 0),
    "boolean": (bool, False),
    "table": (list[dict[str, Any]], []),
    **dict.fromkeys(LEDGERS, (list[dict[str, Any]], [])),
}
_MODELS: dict[str, type[BaseModel]] = {}
_MAY_BE_LEFT_OUT = re.compile(r"^(?:optional|unlisted) ")
_RANGE = re.compile(r"(\d+) ?\.\. ?(\d+)")


class ShapeError(Exception):
    def __init__(self, location: Location, message: str, hint: str) -> None:
        super().__init__(message)
        self.location = location
        self.hint = hint


def answer_model(shape: Shape) -> type[BaseModel]:
    """Building a model is slow, and a workflow is validated many times, so each is built once."""
    if (key := repr(shape)) not in _MODELS:
        _MODELS[key] = _build_model(shape, ())
    return _MODELS[key]


def validate_answer(shape: Shape, answer: Any) -> dict[str, Any]:
    return answer_model(shape).model_validate(_without_blanks(answer)).model_dump(by_alias=True)


def is_required(kind: Any) -> bool:
    """Whether the field must be given. A list that is left out is empty."""
    return not (isinstance(empty_value(kind), list) or _MAY_BE_LEFT_OUT.match(str(kind)))


def empty_value(kind: Any) -> Any:
    """The value of a field that was not given."""
    if isinstance(kind, dict):
        return {name: empty_value(inner) for name, inner in kind.items()}
    if isinstance(kind, list):
        return []
    return 0 if _RANGE.fullmatch(_bare(kind)) else _TYPES.get(_bare(kind), ("", ""))[1]


def paths_in(kind: Any, value: Any) -> list[str]:
    """The values of type `path`."""
    if isinstance(kind, dict):
        return [path for name in kind for path in paths_in(kind[name], value.get(name))]
    if isinstance(kind, list):
        return [path for item in value or () for path in paths_in(kind[0], item)]
    return [value] if _bare(kind) == "path" and value else []


def describe(kind: Any) -> str:
    if isinstance(kind, dict):
        fields = (
            f"{json.dumps(name)}: {describe(inner)}"
            for name, inner in kind.items()
            if not str(inner).startswith("unlisted ")
        )
        return f"{{{', '.join(fields)}}}"
    if isinstance(kind, list):
        return f"[{describe(kind[0])}]"
    if _bare(kind) in LEDGERS:
        return f"[{_bare(kind).removesuffix('s')}]"
    return "|".join(choice.strip() for choice in kind.split("|"))


def _build_model(shape: Shape, location: Location) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for number, (name, kind) in enumerate(shape.items()):
        if not re.fullmatch(r"[a-z]\w*", str(name)):
            hint = "use lower-case letters, digits and _"
            raise ShapeError((*location, name), f'"{name}" cannot name a field', hint)
        is_ledger = name in LEDGERS or kind in LEDGERS
        if (
            not location
            and is_ledger
            and name != kind
            and (name, kind) != ("verdicts", SOME_VERDICTS)
        ):
            ledger = name if name in LEDGERS else kind
            raise ShapeError(
                (name,), f'"{ledger}" is a list that wfm keeps', f"write `{ledger}: {ledger}`"
            )
        default = ... if is_required(kind) else empty_value(kind)
        # Under an alias, as a field may be called `schema` or `copy`.
        fields[f"f{number}"] = (_annotation(kind, (*location, name)), Field(default, alias=name))
    rules = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)
    drop_blanks: Any = BeforeValidator(_without_blanks)
    model: type[BaseModel] = create_model("Answer", __config__=rules, **fields)
    return Annotated[model, drop_blanks] if location else model  # type: ignore[return-value]


def _annotation(kind: Any, location: Location) -> Any:
    if isinstance(kind, dict) and kind:
        return _build_model(kind, location)
    if isinstance(kind, list) and len(kind) == 1:
        one: Any = _annotation(kind[0], (*location, 0))
        return Annotated[list[one], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]
    if isinstance(kind, str) and "|" in kind:
        choices = {choice.strip().lower(): choice.strip() for choice in _bare(kind).split("|")}
        any_case = BeforeValidator(lambda given: choices.get(str(given).strip().lower(), given))
        return Annotated[Literal[tuple(choices.values())], any_case]
    if bounds := _RANGE.fullmatch(_bare(kind)):
        return Annotated[int, Field(ge=int(bounds[1]), le=int(bounds[2]))]
    if _bare(kind) in _TYPES and (len(location) == 1 or _bare(kind) not in LEDGERS):
        return _TYPES[_bare(kind)][0]
    others = [*_TYPES, "[text]", "a | b", "1..5"]
    raise ShapeError(location, f'unknown type "{kind}"', did_you_mean(_bare(kind), others))


def _bare(kind: Any) -> str:
    return _MAY_BE_LEFT_OUT.sub("", str(kind)).strip()


def _without_blanks(answer: Any) -> Any:
    if not isinstance(answer, dict):
        return answer
    return {str(key).lower(): value for key, value in answer.items() if value not in (None, "")}
