"""Everything that is kept in Redis, and the scripts that change it. Start at `store.py`."""

from sumgate.store.keys import document_name, job_name

__all__ = ["document_name", "job_name"]
