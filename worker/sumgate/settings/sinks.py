"""Where events go and what they hold."""

from pydantic import Field

from sumgate.settings.group import Names, SettingsGroup


class SinkSettings(SettingsGroup):
    sinks: Names = Field(
        ("stdout",),
        description="Where events go: any of `stdout`, `file`, `otlp`, `package.module:factory`.",
    )
    sink_file: str = Field(
        "sumgate-events.jsonl", description="The file that the `file` sink appends to."
    )
    log_text: bool = Field(
        False, description="Put sources, answers, evidence and servers' error bodies in events."
    )
    log_metadata: Names = Field((), description="The `metadata` keys that events may hold.")
