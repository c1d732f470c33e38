"""The parts of SARIF 2.1.0 that bear on findings and fixes, with the standard's defaults."""

from typing import Any, Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel


class _Object(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        """The standard has no null, but serialisers write it for what is absent."""
        return (
            {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given
        )


class Message(_Object):
    text: str | None = None
    id: str | None = None
    arguments: list[str] = []


class Content(_Object):
    text: str | None = None
    binary: Base64Bytes | None = None


class ArtifactLocation(_Object):
    uri: str | None = None
    uri_base_id: str | None = None
    index: int = -1


class Region(_Object):
    start_line: int | None = None
    start_column: int | None = Field(default=None, le=2**26)
    end_line: int | None = None
    end_column: int | None = None
    char_offset: int = -1
    char_length: int = 0
    byte_offset: int = -1
    byte_length: int = 0
    snippet: Content = Content()


class PhysicalLocation(_Object):
    artifact_location: ArtifactLocation = ArtifactLocation()
    region: Region = Region()
    context_region: Region = Region()


class Location(_Object):
    physical_location: PhysicalLocation = PhysicalLocation()


class Replacement(_Object):
    deleted_region: Region
    inserted_content: Content = Content()


class ArtifactChange(_Object):
    artifact_location: ArtifactLocation
    replacements: list[Replacement] = []


class Fix(_Object):
    artifact_changes: list[ArtifactChange] = []


class Reference(_Object):
    index: int = -1
    guid: str | None = None


class RuleReference(Reference):
    id: str | None = None
    tool_component: Reference = Reference()


class Provenance(_Object):
    invocation_index: int | None = None


class Result(_Object):
    rule_id: str | None = None
    rule_index: int = -1
    rule: RuleReference = RuleReference()
    kind: str = "fail"
    level: str | None = None
    message: Message = Message()
    locations: list[Location] = []
    fixes: list[Fix] | None = None
    baseline_state: str | None = None
    provenance: Provenance = Provenance()


class Configuration(_Object):
    level: str | None = None


class Rule(_Object):
    id: str = ""
    guid: str | None = None
    message_strings: dict[str, Message] = {}
    default_configuration: Configuration = Configuration()


class Component(_Object):
    name: str = "sarif"
    guid: str | None = None
    rules: list[Rule] = []
    global_message_strings: dict[str, Message] = {}


class Tool(_Object):
    driver: Component = Component()
    extensions: list[Component] = []


class Artifact(_Object):
    location: ArtifactLocation = ArtifactLocation()
    encoding: str | None = None
    hashes: dict[str, str] = {}


class VersionControl(_Object):
    revision_id: str | None = None


class Override(_Object):
    descriptor: RuleReference = RuleReference()
    configuration: Configuration = Configuration()


class Notification(_Object):
    level: str = "warning"
    message: Message = Message()


class Invocation(_Object):
    execution_successful: bool = True
    rule_configuration_overrides: list[Override] = []
    tool_execution_notifications: list[Notification] = []
    tool_configuration_notifications: list[Notification] = []

    @property
    def notifications(self) -> list[Notification]:
        return [*self.tool_execution_notifications, *self.tool_configuration_notifications]


class Run(_Object):
    invocations: list[Invocation] = []
    tool: Tool = Tool()
    results: list[Any] | None = None
    """Validated one by one. `None` means that the tool failed to produce any."""
    external_property_file_references: dict[str, Any] = {}
    artifacts: list[Artifact] = []
    original_uri_base_ids: dict[str, ArtifactLocation] = {}
    column_kind: Literal["utf16CodeUnits", "unicodeCodePoints"] | None = None
    default_encoding: str = "utf-8"
    newline_sequences: tuple[str, ...] = Field(default=("\r\n", "\n"), min_length=1)
    version_control_provenance: list[VersionControl] = []
