"""The contract that ships with wfm, and a project's extension of it."""

import functools
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from wfm import base_models, user_dirs, user_regex, yamlfile
from wfm.base_models import YamlModel, validate_yaml
from wfm.config import Patterns
from wfm.errors import InputError
from wfm.paths import CONTRACT_PATH, canonical
from wfm.text import did_you_mean
from wfm.workflows.model import AnyCase, Template

SEVERITIES = ("CRITICAL", "HIGH", "MEDIUM", "LOW")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _with_severities(value: Any) -> Any:
    return dict.fromkeys(map(str, value), "MEDIUM") if isinstance(value, list) else value


def _with_reasons(value: Any) -> Any:
    if not isinstance(value, dict) or not all(value.values()):
        raise ValueError("write each as `NAME: the reason`")
    return {canonical(str(name)): reason for name, reason in value.items()}


Kind = Annotated[Literal["analysis", "implementation", "advisory"], AnyCase]
Kinds = Annotated[tuple[Kind, ...], BeforeValidator(_as_list)]
Versions = Annotated[tuple[Template, ...], BeforeValidator(_as_list)]
Severity = Annotated[
    Literal["CRITICAL", "HIGH", "MEDIUM", "LOW"], BeforeValidator(lambda word: str(word).upper())
]
Titles = Annotated[
    tuple[Annotated[str, AfterValidator(user_regex.checked)], ...], BeforeValidator(_as_list)
]


class ContractRule(YamlModel):
    part: str = ""
    about: str = ""
    kinds: Kinds = ()
    fatal: bool = False


class Fields(YamlModel):
    required: Patterns = ()
    optional: Patterns = ()


class Headings(YamlModel):
    output: Titles = ()
    categories: Titles = ()
    history: Titles = ()


class RequiredSection(YamlModel):
    name: Template
    must_contain: Patterns = ()
    kinds: Kinds = ("analysis", "implementation")


class Contract(YamlModel):
    format: base_models.Format = 1
    version: Template = "1.0"
    compatible: Versions = ()
    deprecated: Versions = ()
    outputs: dict[str, Template] = Field(default_factory=dict)
    sessions: str = ""
    refined_by: str = ""
    fields: Fields = Fields()
    categories: Annotated[dict[str, Severity], BeforeValidator(_with_severities)] = Field(
        default_factory=dict
    )
    exempt: Annotated[dict[str, Template], BeforeValidator(_with_reasons)] = Field(
        default_factory=dict
    )
    required_sections: tuple[
        Annotated[
            RequiredSection, BeforeValidator(lambda v: v if isinstance(v, dict) else {"name": v})
        ],
        ...,
    ] = ()
    rules: dict[str, ContractRule] = Field(default_factory=dict)
    headings: Headings = Headings()

    def category(self, name: str) -> str | None:
        """The contract's spelling of a category, if it has it."""
        key = "other" if re.fullmatch(r"(?i)other\(.+\)", name) else category_key(name)
        return next((known for known in self.categories if category_key(known) == key), None)

    def exemption(self, name: str, kind: str) -> str | None:
        has_output = kind in self.outputs
        return self.exempt.get(name) or (
            None if has_output else f"it is {kind}, and leaves no file"
        )

    def for_plugins(self) -> "Contract":
        """The contract for plugins: a project cannot edit their workflows, so may only relax it."""
        return built_in_contract().model_copy(
            update={"categories": self.categories, "exempt": self.exempt}
        )


@functools.cache
def built_in_contract() -> Contract:
    file = user_dirs.data_directory("workflows") / "workflow_contract.yaml"
    return validate_yaml(yamlfile.load(file.read_bytes(), f"built-in:{file.name}"), Contract)


def extend_contract(text: bytes | None) -> Contract:
    """Merge a project's file into the built-in contract: lists grow, other values are replaced."""
    if text is None:
        return built_in_contract()
    document = yamlfile.load(text, CONTRACT_PATH)
    own = validate_yaml(document, Contract, "docs/reference/contracts.md describes every key")
    if unknown := sorted(own.rules.keys() - built_in_contract().rules.keys()):
        place = document.place(["rules", unknown[0]])
        hint = did_you_mean(unknown[0], built_in_contract().rules)
        raise InputError(f'{place}: unknown rule "{unknown[0]}"', hint)
    merged = _merge(built_in_contract().model_dump(), own.model_dump(exclude_unset=True))
    contract = Contract.model_validate(merged)
    if normalize_version(contract.version) in map(normalize_version, contract.deprecated):
        raise InputError(
            f"{document.place(['deprecated'])}: {contract.version} is the current version",
            "raise `version` first",
        )
    return contract


def category_key(name: str) -> str:
    """Normalize a name: `DEAD_TYPE`, `Dead type` and `DeadType` are one category."""
    return re.sub(r"[\W_]", "", name.lower())


def normalize_version(version: str) -> str:
    """Normalize a version: `v1`, `1.0` and `1.0.0` are one version."""
    return re.sub(r"(?:\.0){1,9}$", "", version.strip().lower().removeprefix("v"))


def _merge(base: Any, own: Any, key: str = "") -> Any:
    if isinstance(base, dict):
        return base | {name: _merge(base.get(name), value, name) for name, value in own.items()}
    return (*base, *own) if isinstance(base, tuple) and key != "kinds" else own
