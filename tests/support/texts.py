"""Invented sources and answers."""

import json
import uuid

SENTENCES = [
    "The ferry terminal will close its north pier for repairs in early spring.",
    "Divers found rust on several of the steel piles during a routine inspection.",
    "Boats to the outer islands will leave from the fishing quay in the meantime.",
    "Season tickets stay valid, and a free bus will link the two places.",
    "The harbour board expects the work to take about two months.",
]
SOURCE = " ".join(SENTENCES)
GOOD = {
    "headline": "North pier closes for repairs",
    "points": [
        "Rusty piles force a closure of roughly two months.",
        "Island boats move to another quay, with a free bus between them.",
    ],
}
COPY = {"headline": "North pier closes for repairs", "points": SENTENCES}
KOREAN = {
    "headline": "북쪽 부두 보수 공사로 폐쇄",
    "points": [
        "녹슨 기둥 때문에 약 두 달 동안 문을 닫는다.",
        "섬으로 가는 배는 다른 선착장에서 떠나고 무료 버스가 다닌다.",
    ],
}
# Its one figure is the source's "two".
NO_LANGUAGE = {"headline": "2 + 2", "points": ["2:00 / +2", "+2%"]}

TO_KOREAN = dict(
    zip([GOOD["headline"], *GOOD["points"]], [KOREAN["headline"], *KOREAN["points"]], strict=True)
)
TO_ENGLISH = {korean: english for english, korean in TO_KOREAN.items()}
BOTH_WAYS = TO_KOREAN | TO_ENGLISH


def chunk(answer=GOOD, **fields):
    """A chunk result for a new document. An answer of `...` leaves `output` out."""
    message = {"document_id": uuid.uuid4().hex[:8], "source": SOURCE, "language": "en"}
    if answer is not ...:
        message["output"] = json.dumps(answer) if isinstance(answer, dict) else answer
    return message | fields
