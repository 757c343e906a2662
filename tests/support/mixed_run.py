"""A run with a bit of everything."""

from support.pipeline import answer_well
from support.scripted import chat, translated
from support.texts import BOTH_WAYS, COPY, GOOD, NO_LANGUAGE, chunk

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100}


def mixed_run(pipeline):
    """Five chunks: passed, regenerated, translated, held, failed. A duplicate and a dead letter."""

    def model(request):
        if request.kind == "translation":
            return translated(request, BOTH_WAYS.get)
        return chat(COPY) if "Hopeless" in request.text else answer_well(request)

    pipeline.model.handler = model
    theirs = {"model": "theirs", "usage": USAGE}
    passed = chunk(GOOD, metadata={"prompt": "v2"}, **theirs)
    others = [
        chunk("Sure!", metadata={"prompt": "v1"}, **theirs),
        chunk(GOOD, language="ko", metadata={"prompt": "v2"}, **theirs),
        chunk(NO_LANGUAGE, metadata={"prompt": "v2"}, **theirs),
        chunk(COPY, instructions="Hopeless.", metadata={"prompt": "v1"}, **theirs),
    ]
    before = len(pipeline.records("document"))
    pipeline.send(passed, passed, b"not JSON", *others)
    pipeline.wait("document", before + 5)
    return [passed, *others]
