"""What a message may hold."""

from pydantic import Field

from sumgate.settings.group import SettingsGroup


class IntakeSettings(SettingsGroup):
    language: str | None = Field(None, description="The target for chunks that name none.")
    max_message_bytes: int = Field(8 * 2**20, gt=0, description="A larger message is refused.")
