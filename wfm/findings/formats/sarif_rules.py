"""What a SARIF result leaves to its rule: its name, its level and its message."""

import re
from dataclasses import dataclass

from wfm.findings.formats import sarif_schema as schema


@dataclass(frozen=True)
class Described:
    rule: str
    level: str
    message: str


class Rules:
    def __init__(self, run: schema.Run) -> None:
        self._components = [run.tool.driver, *run.tool.extensions]
        self._by_name = [
            {name: rule for rule in component.rules for name in (rule.id, rule.guid) if name}
            for component in self._components
        ]
        self._overridden = {
            (number, self._find(override.descriptor)[1].id): override.configuration.level
            for number, invocation in enumerate(run.invocations)
            for override in invocation.rule_configuration_overrides
        }
        self._usual_invocation = 0 if len(run.invocations) == 1 else -1

    def describe(self, result: schema.Result) -> Described:
        name, index = result.rule_id or result.rule.id, max(result.rule_index, result.rule.index)
        component, rule = self._find(result.rule.model_copy(update={"id": name, "index": index}))
        stated = result.provenance.invocation_index
        invocation = self._usual_invocation if stated is None else stated
        level = self._overridden.get((invocation, rule.id)) or rule.default_configuration.level
        return Described(
            name or rule.id,
            result.level or ((level or "warning") if result.kind == "fail" else "none"),
            _text(result.message, rule, component),
        )

    def _find(self, reference: schema.RuleReference) -> tuple[schema.Component, schema.Rule]:
        """CodeQL, for one, keeps its rules in extensions."""
        wanted, components = reference.tool_component, self._components
        at = wanted.index + 1 if 0 <= wanted.index < len(components) - 1 else 0
        if wanted.guid and not at:
            at = next((n for n, each in enumerate(components) if each.guid == wanted.guid), 0)
        component, name = components[at], reference.id or ""
        # An id may have one more part than its rule's, as in CA5350/md5.
        names = (name, reference.guid or "", name.rpartition("/")[0])
        rule = next(filter(None, map(self._by_name[at].get, names)), None)
        if rule is None and 0 <= reference.index < len(component.rules):
            rule = component.rules[reference.index]
        return component, rule or schema.Rule(id=name)


def _text(message: schema.Message, rule: schema.Rule, component: schema.Component) -> str:
    if message.text and not message.arguments:
        return message.text  # Few producers double the braces of the code that they quote.
    id = message.id or ""
    shared = rule.message_strings.get(id) or component.global_message_strings.get(id, message)
    values = {f"{{{n}}}": value for n, value in enumerate(message.arguments)}
    values |= {"{{": "{", "}}": "}"}
    template = message.text or shared.text or ""
    return re.sub(r"\{\{|\}\}|\{\d+\}", lambda match: values.get(match[0], match[0]), template)
