"""Plug-ins that put the text they are given wherever they can."""

import logging
import threading
import warnings

from pydantic import BaseModel, field_validator

from sumgate import Problem


class Notes(BaseModel):
    topic: str
    said_by: dict[str, str]

    @field_validator("topic")
    @classmethod
    def _refuse(cls, topic):
        if "validator refuses" in topic:
            raise ValueError(f"not this: {topic}")
        if "validator breaks" in topic:
            raise KeyError(topic)
        return topic


def tell_all(candidate):
    text = " ".join(candidate.fields.values())
    word = candidate.metadata.get("word", "")
    if "check raises" in text:
        raise ValueError(word)
    if "check talks" in text:
        warnings.warn(word, stacklevel=1)
        logging.getLogger("some.library").warning("about to send %s", word)
        logging.getLogger("celery.app.trace").error(f"raised {word}", exc_info=ValueError(word))
        crashing = threading.Thread(target=float, args=[f"not {word}"])
        crashing.start()
        crashing.join()
    if "check objects" in text:
        return [Problem(word, f"Leave out {word}."), Problem(f"points.{word}")]
    return []
