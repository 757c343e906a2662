"""Which chat model and translator the worker calls, and how."""

from pydantic import Field, SecretStr

from sumgate.settings.group import SettingsGroup


class BackendSettings(SettingsGroup):
    model_url: str | None = Field(None, description="An OpenAI-compatible base URL, ending in /v1.")
    model: str | None = Field(None, description="The model's name on that server.")
    model_api_key: SecretStr | None = Field(None, description="Its key.")
    model_timeout_seconds: float = Field(120, gt=0, description="The deadline of one call.")
    generator: str = Field(
        "model", description="Who regenerates: `model`, `producer` or `package.module:factory`."
    )
    fallback_model: str | None = Field(None, description="A second model for stubborn chunks.")
    translator: str = Field(
        "model", description="`model`, `libretranslate`, `ctranslate2` or `package.module:factory`."
    )
    translator_url: str | None = Field(None, description="The LibreTranslate server.")
    fallback_translator: str | None = Field(
        None, description="A second translator, for fields that failed the re-check."
    )
