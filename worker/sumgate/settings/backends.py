"""Which chat model, translator and verifier the worker calls, and how."""

import json
import re
from dataclasses import dataclass, field
from hashlib import sha256
from string import Template
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, SecretStr, model_validator

from sumgate.decoding import NotText, read_file
from sumgate.models.settings_group import SettingsGroup, json_object
from sumgate.models.work import ServerRole


@dataclass(frozen=True)
class BackendSpec:
    """What a role calls. `kind` is its setting's value, such as `model`, `nli` or a factory."""

    kind: str
    model: str | None = None
    url: SecretStr | None = None
    key: SecretStr | None = None
    # A chat model or a plug-in in its place, which the ceilings on calls and tokens hold back.
    is_chat: bool = False
    headers: dict[str, SecretStr] = field(default_factory=dict)
    body: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def server_id(self) -> str:
        """The same for one URL, model and key, whichever role or profile names them."""
        url, key = (each.get_secret_value() if each else "" for each in (self.url, self.key))
        return sha256(ascii([self.kind, self.model, url.rstrip("/"), key]).encode()).hexdigest()[
            :16
        ]

    @property
    def where(self) -> str:
        """For people, so without any secret."""
        if not self.url or self.kind not in ("model", "libretranslate"):
            return self.kind
        host = urlsplit(self.url.get_secret_value()).netloc.rpartition("@")[2]
        return f"{self.model if self.is_chat else self.kind} at {host}"


@dataclass(frozen=True)
class PromptFile:
    """Read with the settings, so that the policy does no I/O."""

    path: str
    text: str = field(repr=False)


_TRANSLATOR_NEEDS = {"libretranslate": "translator_url", "ctranslate2": "translator_folder"}


def _http_url(url: SecretStr) -> SecretStr:
    text = url.get_secret_value().strip()
    try:
        parts = urlsplit(text)
        _ = parts.port, (parts.hostname or "").encode("idna")
    except ValueError:
        raise ValueError("not a URL; percent-encode / # ? @ in a password") from None
    if re.search(r"[\s\\]", parts.netloc):
        raise ValueError("has a space or a backslash before its path")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must start with http:// or https:// and name a host")
    return SecretStr(text)


def _header_value(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().strip()
    if not (text.isascii() and text.isprintable()):
        raise ValueError("holds a line break or another character that HTTP cannot send")
    return SecretStr(text)


def _header_names(headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
    if not all(re.fullmatch(r"[A-Za-z0-9_.-]+", name) for name in headers):
        raise ValueError("a header's name may hold only letters, digits, - _ and .")
    return headers


def _extra_body(body: dict[str, Any]) -> dict[str, Any]:
    if taken := sorted(body.keys() & {"model", "messages", "stream"}):
        raise ValueError(f"cannot set {taken[0]!r}, which the worker sets")
    try:
        json.dumps(body, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError("holds a value that JSON cannot; put a date in quotes") from None
    return body


def _one_of(*names: str) -> AfterValidator:
    def check(value: str) -> str:
        if value not in names and not re.fullmatch(r"[\w.]+:[\w.]+", value):
            raise ValueError(f"must be {', '.join(names)} or package.module:factory")
        return value

    return AfterValidator(check)


def _prompt(*known: str, required: str | None = None) -> BeforeValidator:
    """Refuses a file that could not be filled in."""

    def read(path: object) -> object:
        if path is None or isinstance(path, PromptFile):
            return path
        try:
            template = Template(read_file(str(path)))
        except (OSError, NotText) as error:
            raise ValueError(f"cannot read {path}: {error}") from None
        if not template.is_valid():
            raise ValueError(f"{path} has a $ that starts no placeholder; write $$ for a dollar")
        if unknown := [it for it in template.get_identifiers() if it not in (required, *known)]:
            raise ValueError(f"{path} has ${unknown[0]}; it may have ${', $'.join(known)}")
        if required and required not in template.get_identifiers():
            raise ValueError(f"{path} must contain ${required}")
        return PromptFile(str(path), template.template)

    return BeforeValidator(read)


Url = Annotated[SecretStr, AfterValidator(_http_url)]
Key = Annotated[SecretStr, AfterValidator(_header_value)]
Headers = Annotated[dict[str, Key], BeforeValidator(json_object), AfterValidator(_header_names)]
Body = Annotated[dict[str, Any], BeforeValidator(json_object), AfterValidator(_extra_body)]
TranslatorName = Annotated[str, _one_of("model", "libretranslate", "ctranslate2")]
_SummaryPrompt = Annotated[
    PromptFile | None,
    _prompt("language", "instructions", "remedy", "max_points", "shape", required="source"),
]
_TitlePrompt = Annotated[PromptFile | None, _prompt("language", "remedy", required="points")]
_TranslationPrompt = Annotated[PromptFile | None, _prompt("language", "remedy", required="texts")]

ENGLISH_NLI = "cross-encoder/nli-deberta-v3-small@fa2804872c3b4bd748f38c0185cc85775361e735"
MULTILINGUAL_NLI = (
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
    "@b5113eb38ab63efdd7f280f8c144ea8b13f978ce"
)
ENCODER = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    "@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)


class BackendSettings(SettingsGroup):
    model_config = ConfigDict(hide_input_in_errors=True)

    generator: Annotated[str, _one_of("model", "producer")] = Field(
        "model", description="Who regenerates: `model`, `producer` or `package.module:factory`."
    )
    model_url: Url | None = Field(None, description="An OpenAI-compatible base URL, ending in /v1.")
    model: str | None = Field(None, description="The model's name on that server.")
    model_api_key: Key | None = Field(None, description="Its key, if it needs one.")
    model_headers: Headers = Field({}, description="Extra headers for it, as a JSON object.")
    model_body: Body = Field(
        {}, repr=False, description="Extra body fields, as a JSON object; `null` removes a field."
    )
    model_timeout_seconds: float = Field(
        120, gt=0, description="The deadline of one call to a model or translator."
    )
    model_max_tokens: int = Field(
        512, ge=16, description="The token budget of an answer. Remedies raise it, up to 8 times."
    )
    model_max_points: int = Field(
        5, ge=1, description="The most points that the worker asks for; `max_items` is the rule."
    )

    fallback_model: str | None = Field(
        None, description="A second model, for a refusal, an overflow or the same answer twice."
    )
    fallback_model_url: Url | None = Field(
        None, description="The fallback model's own server. It gets no key or extra of the first."
    )
    fallback_model_api_key: Key | None = Field(None, description="The fallback model's own key.")

    translator: TranslatorName = Field(
        "model", description="`model`, `libretranslate`, `ctranslate2` or `package.module:factory`."
    )
    fallback_translator: TranslatorName | None = Field(
        None, description="A second translator, for fields that failed the re-check."
    )
    translator_url: Url | None = Field(None, description="The LibreTranslate server.")
    translator_api_key: Key | None = Field(None, description="Its key, if it needs one.")
    translator_folder: str | None = Field(
        None, description="A model converted for CTranslate2, with its tokenizer's files."
    )

    verifier: Annotated[str, _one_of("model", "nli")] | None = Field(
        None, description="Who verifies: `model`, `nli` or `package.module:factory`."
    )
    verifier_model: str | None = Field(
        None,
        description="For `model`, its name, if not `SUMGATE_MODEL`. For `nli`, a folder or a "
        "Hugging Face `NAME@REVISION`, if not the one for each text's language.",
    )
    verifier_encoder: str = Field(
        ENCODER,
        description="For `nli` with a multilingual model: the sentence encoder that finds a claim's"
        " passage in another language. A folder, or a Hugging Face `NAME@REVISION`.",
    )
    verifier_url: Url | None = Field(
        None, description="The verifier's own chat server. It gets no key or extra of the first."
    )
    verifier_api_key: Key | None = Field(None, description="The verifier's own key.")
    verify_share: float = Field(
        1, ge=0, le=1, description="The share of chunks to verify, besides all with a warning."
    )

    system_template: Annotated[PromptFile | None, _prompt("shape", "language")] = Field(
        None, description="A file that replaces the system message for summaries."
    )
    summary_template: _SummaryPrompt = Field(None, description="A file with the summaries' prompt.")
    title_template: _TitlePrompt = Field(None, description="A file with the titles' prompt.")
    translation_template: _TranslationPrompt = Field(
        None, description="A file with the translations' prompt."
    )

    def spec_of(self, role: ServerRole) -> BackendSpec | None:
        """What is called in this role, if anything. Routes and back ends both go by it."""
        first = self._chat_model(self.model)
        if ":" in self.generator:
            first = BackendSpec(
                self.generator, self.model, self.model_url, self.model_api_key, is_chat=True
            )
        second = self._chat_model(
            self.fallback_model, self.fallback_model_url, self.fallback_model_api_key
        )
        match role:
            case ServerRole.MODEL | ServerRole.FALLBACK_MODEL if self.generator == "producer":
                return None
            case ServerRole.MODEL:
                return first
            case ServerRole.FALLBACK_MODEL:
                return second
            case ServerRole.TRANSLATOR:
                return self._translator(self.translator, first)
            case ServerRole.FALLBACK_TRANSLATOR:
                # If the first model has had its try at the translation, it is the second's turn.
                chat = second if second and self.translator == "model" else first
                return self._translator(self.fallback_translator, chat)
        model, url, key = self.verifier_model, self.verifier_url, self.verifier_api_key
        if self.verifier == "model":
            return self._chat_model(model or self.model, url, key)
        return BackendSpec(self.verifier, model, url, key) if self.verifier else None

    @property
    def has_generator(self) -> bool:
        return self.spec_of(ServerRole.MODEL) is not None

    @property
    def has_fallback_generator(self) -> bool:
        return self.spec_of(ServerRole.FALLBACK_MODEL) is not None

    def _chat_model(
        self, name: str | None, url: SecretStr | None = None, key: SecretStr | None = None
    ) -> BackendSpec | None:
        """A model with a server of its own gets none of the first server's key and extras."""
        if name and url:
            return BackendSpec("model", name, url, key, is_chat=True)
        if name and self.model_url:
            url, key = self.model_url, key or self.model_api_key
            return BackendSpec("model", name, url, key, True, self.model_headers, self.model_body)
        return None

    def _translator(self, kind: str | None, chat: BackendSpec | None) -> BackendSpec | None:
        if kind == "model":
            return chat
        where = self.translator_folder, self.translator_url, self.translator_api_key
        return BackendSpec(kind, *where) if kind else None

    @model_validator(mode="after")
    def _nothing_is_half_configured(self) -> Self:
        has_chat = self.model_url or ":" in self.generator
        by_chat = self.verifier == "model"
        # A setting, the other that it needs, and whether that is lacking.
        needs = [
            ("model_url", "model", not self.model),
            ("model", "model_url", self.generator == "model" and not self.model_url),
            ("fallback_model", "model_url", not has_chat),
            (
                "fallback_model",
                "fallback_model_url",
                not self.fallback_model_url and not self.model_url,
            ),
            ("fallback_model_url", "fallback_model", not self.fallback_model),
            ("verifier", "model_url", by_chat and not (self.verifier_url or self.model_url)),
            ("verifier_url", "verifier_model", by_chat and not self.verifier_model),
            ("fallback_translator", "translator", self.translator == "model" and not has_chat),
            (
                "fallback_translator",
                "model_url",
                self.fallback_translator == "model" and not has_chat,
            ),
        ]
        for name in ("translator", "fallback_translator"):
            if other := _TRANSLATOR_NEEDS.get(getattr(self, name)):
                needs.append((name, other, not getattr(self, other)))
        for name, other, is_lacking in needs:
            if getattr(self, name) and is_lacking:
                raise ValueError(f"SUMGATE_{name.upper()} needs SUMGATE_{other.upper()} too")
        return self
