"""A seeded stream of messages, a model to go with it, and the outcome that it must have."""

import json
import random
from collections import Counter
from dataclasses import dataclass, field

from support.scripted import chat, translated
from support.texts import COPY, GOOD, KOREAN, NO_LANGUAGE, SOURCE, TO_ENGLISH
from support.verifiers import ONE_FALSE, rule

STUBBORN = f"{SOURCE} Stubborn."
# Weight, the message's fields, and the history that it must end with.
KINDS = [
    (70, {"output": GOOD}, "accepted", [None]),
    (14, {"output": COPY}, "accepted", ["copiedSource", None]),
    (4, {}, "accepted", [None]),
    (6, {"output": KOREAN}, "accepted", ["wrongLanguage", None]),
    (4, {"output": COPY, "source": STUBBORN}, "failed", ["copiedSource"] * 3),
    (2, {"output": NO_LANGUAGE}, "held", ["languageIndeterminate"]),
]
# With a verifier whose rule regenerates, each answer that passes has one more attempt.
INSISTENT = f"{SOURCE} Insistent."
VERIFIED_KINDS = [
    *(
        (n, fields, status, story + [None] * (status == "accepted"))
        for n, fields, status, story in KINDS
    ),
    (8, {"output": ONE_FALSE}, "accepted", [None, "unsupported", None, None]),
    (3, {"output": ONE_FALSE, "source": INSISTENT}, "held", [None, "unsupported"] * 3),
]
SHUFFLE_WINDOW = 300


@dataclass
class Workload:
    messages: list = field(default_factory=list)
    # (document id, index): (status, the reasons of its attempts)
    chunks: dict = field(default_factory=dict)
    # document id: the indexes that must be missing
    documents: dict = field(default_factory=dict)
    duplicates: int = 0
    unreadable: list = field(default_factory=list)


def plan(chunks, seed, kinds=KINDS, sizes=(2, 8), **common):
    """`sizes` bound a document's chunks, and `common` are further fields of every message."""
    chance, work = random.Random(seed), Workload()
    while len(work.chunks) < chunks:
        name = f"{seed}:{{{len(work.documents)}}}"
        count = min(chance.randint(*sizes), chunks - len(work.chunks))
        work.documents[name] = []
        for index in range(count):
            [(_, fields, status, reasons)] = chance.choices(kinds, [kind[0] for kind in kinds])
            place = {"document_id": name, "chunk_index": index, "chunk_count": count}
            message = json.dumps(
                place | {"source": SOURCE, "language": "en"} | common | fields
            ).encode()
            work.chunks[name, index] = status, reasons
            work.documents[name] += [index] * (status != "accepted")
            work.messages.append(message)
            if chance.random() < 0.05:
                work.messages.append(message)
                work.duplicates += 1
            if chance.random() < 0.01:
                work.unreadable.append(message[: chance.randrange(60, 120)] + b"\xff")
                work.messages.append(work.unreadable[-1])
    late = [n + chance.uniform(0, SHUFFLE_WINDOW) for n in range(len(work.messages))]
    work.messages = [message for _, message in sorted(zip(late, work.messages, strict=True))]
    return work


def model(delay=0):
    def answer(request):
        if request.kind == "translation":
            reply = translated(request, TO_ENGLISH.get)
        elif request.kind == "title":
            reply = chat({"title": "Harbour works"})
        elif '{"claims"' in request.text:
            reply = rule(request)
        elif INSISTENT in request.text:
            reply = chat(ONE_FALSE)
        else:
            reply = chat(COPY if STUBBORN in request.text else GOOD)
        reply.delay = delay
        return reply

    return answer


def outcome(record):
    """In the form of `Workload.chunks`."""
    return record["status"], [a["reason"] for a in record["attempts"] if a["kind"] != "outage"]


def has_gap(record):
    numbers = [attempt["number"] for attempt in record["attempts"]]
    return numbers != list(range(1, len(numbers) + 1))


def tally(pipeline, work):
    """What is wrong with the output. Every count should be 0."""
    chunks, documents = pipeline.records("chunk"), pipeline.records("document")
    ended = Counter((r["document_id"], r["chunk_index"]) for r in chunks)
    closed = Counter(r["document_id"] for r in documents)
    return {
        "chunks lost": len(work.chunks.keys() - ended.keys()),
        "chunks doubled": len(chunks) - len(ended),
        "documents lost": len(work.documents.keys() - closed.keys()),
        "documents doubled": len(documents) - len(closed),
        "wrong documents": sum(r["missing"] != work.documents[r["document_id"]] for r in documents),
        "wrong histories": sum(
            outcome(r) != work.chunks[r["document_id"], r["chunk_index"]] for r in chunks
        ),
        "gaps": sum(map(has_gap, chunks + documents)),
    }
