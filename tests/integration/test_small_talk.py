"""A chunk of small talk has empty lists, and its document is whole."""

import json

from support.scripted import chat

LIST = {"type": "array", "items": {"type": "string"}}
TITLE = {"type": "string", "x-sumgate": "headline"}
HELLO = "Ann: Hi all, can you hear me?\nBo: Yes. Is that a new lamp?\nAnn: It is, I got it today."
BYE = "Bo: Have a good weekend, Ann.\nAnn: You too, enjoy the lake. Bye!"
WORK = "Ann: The old printer jams daily.\nBo: Then we agree to replace the printer next month."
DECISION = "The jamming printer will be replaced next month."


def test_small_talk_leaves_its_document_complete(pipeline, tmp_path):
    keys = {"title": TITLE, "decisions": LIST}
    schema = tmp_path / "notes.json"
    schema.write_text(json.dumps({"type": "object", "properties": keys, "required": ["decisions"]}))

    def notes(text):
        work = "printer" in text
        value = {"title": "Printer" if work else "Greetings", "decisions": [DECISION] * work}
        return {"decisions": []} if "lake" in text else value

    pipeline.model.handler = lambda request: chat(notes(request.text))
    pipeline.start(shape=str(schema))
    documents = {"one": [HELLO], "untitled": [BYE], "idle": [HELLO, BYE], "mixed": [HELLO, WORK]}
    for name, sources in documents.items():
        of = {"document_id": name, "chunk_count": len(sources), "language": "en"}
        pipeline.send(*(of | {"chunk_index": n, "source": it} for n, it in enumerate(sources)))
        [document] = pipeline.wait("document", 1, name)
        assert (document["status"], document["missing"]) == ("complete", []), name
        assert document["summary"]["decisions"] == notes(sources[-1])["decisions"]
