"""What a message may hold."""

from pydantic import Field

from sumgate.settings.group import NestingLimit


class IntakeSettings(NestingLimit):
    language: str | None = Field(
        None, description="The target for chunks that name none: a tag such as `ko` or `pt-BR`."
    )
    max_message_bytes: int = Field(8 * 2**20, gt=0, description="A larger message is refused.")
    max_source_chars: int = Field(
        1_000_000, gt=0, description="A message with a longer source is refused."
    )
