"""What holds for a whole namespace: Redis, time-outs and ceilings, messages, and events."""

import re
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationInfo, field_validator

from sumgate.models.settings_group import Names, NestingLimit, SettingsGroup

_SCHEMES = ("redis", "rediss", "unix", "sentinel", "redis+socket", "socket")


def each_url(text: str) -> list[str]:
    """Celery lists sentinels with semicolons. Elsewhere one may be part of a password."""
    if not text.lower().startswith("sentinel:"):
        return [text]
    return re.split(r"\s*;\s*(?=[\w+]+://)", text.rstrip("; "))


class WorkerSettings(SettingsGroup):
    redis_url: SecretStr = Field(
        SecretStr("redis://localhost:6379/0"),
        description="`redis://`, `rediss://`, `unix://`, or `sentinel://a;sentinel://b`.",
    )
    redis_master: str | None = Field(None, description="With `sentinel://`, the master's name.")
    sentinel_user: str | None = Field(None, description="The ACL user on the sentinels.")
    sentinel_password: SecretStr | None = Field(
        None, description="The sentinels' own password. The one in the URL is the master's."
    )
    min_replicas: int = Field(
        None,
        ge=0,
        validate_default=True,
        description="A message, review or `forget` is confirmed once so many replicas have it."
        " By default 1 with `sentinel://`, else 0.",
    )
    volatile_redis: bool = Field(
        False, description="For throwaway use: start workers on a Redis that can drop work."
    )
    broker_url: SecretStr | None = Field(None, description="Another Redis for Celery's wake-ups.")
    namespace: str = Field(
        "sumgate", pattern=r"^[\w.:-]+$", description="The prefix of every Redis key."
    )

    http_token: SecretStr | None = Field(
        None, description="What callers of `sumgate serve` must give. Unset, each start makes one."
    )

    max_attempts: int = Field(
        3, ge=1, description="Generations of one chunk, the submitted one included."
    )
    max_translations: int = Field(2, ge=1, description="Translations of one answer.")
    max_document_points: int = Field(
        0, ge=0, description="The most points or bullets that a merge is asked for; 0 for no limit."
    )
    max_merge_chars: int = Field(
        12_000,
        ge=1000,
        description="The most characters of summaries in one call of a merge. The default needs a "
        "context of 8,000 tokens.",
    )

    lease_seconds: float = Field(30, ge=1, description="How soon a dead worker's work resumes.")
    shutdown_seconds: float = Field(
        8, ge=0, description="How long calls may go on after SIGTERM before they are handed back."
    )
    judge_timeout_seconds: int = Field(
        20, ge=3, description="A judge process that is busy with one task for longer is killed."
    )
    document_timeout_seconds: float = Field(
        3600, gt=0, description="How long after its last arrival a document waits for a chunk."
    )
    producer_timeout_seconds: float = Field(
        3600, gt=0, description="How long a chunk waits for a producer that was asked to answer."
    )
    outage_seconds: float = Field(
        86400, gt=0, description="How long a chunk waits for a model or translator that is down."
    )
    backoff_seconds: float = Field(
        1, gt=0, description="The first wait after a failed call. It doubles, to 32 times this."
    )

    max_concurrent_calls: int = Field(
        8, ge=1, description="Calls at once to each server, from all workers together."
    )
    max_calls_per_minute: int = Field(
        0, ge=0, description="Calls to the model in any minute, from all workers; 0 for no limit."
    )
    max_tokens_per_minute: int = Field(
        0, ge=0, description="Tokens in any minute, for all workers; 0 for no limit."
    )
    max_tokens_per_day: int = Field(
        0, ge=0, description="Tokens in a UTC day, for all workers; 0 for no limit."
    )

    retention_seconds: float = Field(
        259200,
        ge=1,
        description="How long finished documents, events and results that were read stay.",
    )
    max_backlog: int = Field(
        100_000, ge=1, description="The client waits while this many messages and jobs wait."
    )
    max_unread: int = Field(
        200_000,
        ge=1,
        description="Intake pauses while a group is further behind, or more results are overdue.",
    )

    @field_validator("min_replicas", mode="before")
    @classmethod
    def _one_under_sentinel(cls, given: object, info: ValidationInfo) -> object:
        """A failover throws away what only the master had."""
        url = info.data.get("redis_url", SecretStr("")).get_secret_value()
        return int(url.lower().startswith("sentinel:")) if given is None else given

    @field_validator("redis_url", "broker_url")
    @classmethod
    def _is_a_redis_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None:
            try:
                parts = [urlsplit(each) for each in each_url(url.get_secret_value())]
                _ = [each.port for each in parts]
            except ValueError:
                raise ValueError("not a URL; percent-encode / # ? @ in a password") from None
            if parts[0].scheme not in _SCHEMES:
                raise ValueError("must start with redis://, rediss://, unix:// or sentinel://")
            if parts[0].scheme == "sentinel" and not all(
                each.scheme == "sentinel" and each.hostname and ";" not in each.path
                for each in parts
            ):
                raise ValueError("list sentinels as sentinel://a:26379/0;sentinel://b:26379/0")
        return url


class IntakeSettings(NestingLimit):
    language: str | None = Field(
        None, description="The target for chunks that name none: a tag such as `ko` or `pt-BR`."
    )
    max_message_bytes: int = Field(8 * 2**20, gt=0, description="A larger message is refused.")
    max_source_chars: int = Field(
        1_000_000, gt=0, description="A message with a longer source is refused."
    )


class SinkSettings(SettingsGroup):
    sinks: Names = Field(
        ("stdout",),
        description="Where events go: any of `stdout`, `file`, `otlp`, `package.module:factory`.",
    )
    sink_file: str = Field(
        "sumgate-events.jsonl", description="The file that the `file` sink appends to."
    )
    log_text: bool = Field(
        False,
        description="Put sources, answers, evidence and servers' and libraries' errors in events "
        "and log lines.",
    )
    log_metadata: Names = Field((), description="The `metadata` keys that events may hold.")
