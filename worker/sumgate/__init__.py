"""A quality gate for LLM summaries."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sumgate.async_client import AsyncClient as AsyncClient
    from sumgate.client import Client as Client
    from sumgate.errors import SumgateError as SumgateError
    from sumgate.judgment import judge as judge
    from sumgate.judgment import judge_title as judge_title
    from sumgate.models.chunk import ChunkResult as ChunkResult
    from sumgate.models.records import ChunkRecord as ChunkRecord
    from sumgate.models.records import DocumentRecord as DocumentRecord
    from sumgate.models.records import ForgottenRecord as ForgottenRecord
    from sumgate.models.verdict import Action as Action
    from sumgate.models.verdict import Finding as Finding
    from sumgate.models.verdict import Reason as Reason
    from sumgate.models.verdict import Summary as Summary
    from sumgate.models.verdict import Verdict as Verdict
    from sumgate.rules.case import Candidate as Candidate
    from sumgate.rules.case import Problem as Problem
    from sumgate.rules.settings import RuleSettings as RuleSettings
    from sumgate.runtime.in_process import agate as agate
    from sumgate.runtime.in_process import gate as gate

# Loaded on first use, so that judging never imports Redis and `--help` imports nothing.
_HOMES = {
    "Action": "models.verdict",
    "AsyncClient": "async_client",
    "Candidate": "rules.case",
    "ChunkRecord": "models.records",
    "ChunkResult": "models.chunk",
    "Client": "client",
    "DocumentRecord": "models.records",
    "Finding": "models.verdict",
    "ForgottenRecord": "models.records",
    "Problem": "rules.case",
    "Reason": "models.verdict",
    "RuleSettings": "rules.settings",
    "SumgateError": "errors",
    "Summary": "models.verdict",
    "Verdict": "models.verdict",
    "agate": "runtime.in_process",
    "gate": "runtime.in_process",
    "judge": "judgment",
    "judge_title": "judgment",
}

__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'sumgate' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"sumgate.{_HOMES[name]}"), name)
        return globals()[name]
