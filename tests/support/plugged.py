"""Back ends as a user would plug them in."""

import json
from types import SimpleNamespace

from sumgate.models.calls import ChatReply, Translation
from support.texts import GOOD

TO_GERMAN = {
    "The library opens again in March.": "Die Bibliothek öffnet wieder im März.",
    "The roof was repaired. It cost 400 euros.": "Das Dach wurde repariert. Es kostete 400 Euro.",
    "The children have new books.": "Die Kinder haben neue Bücher.",
}


class Working:
    def __init__(self, settings):
        self.settings = settings

    def generate(self, request):
        return ChatReply(json.dumps(GOOD), "stop", model="plugged")

    def translate(self, texts, target, attempt):
        return Translation([TO_GERMAN.get(text.text, "") for text in texts], model="plugged")


def down(settings):
    def call(*_):
        raise ConnectionError("http://me:canary@localhost")

    return SimpleNamespace(generate=call, translate=call)


def careless(settings):
    return SimpleNamespace(generate=lambda *_: "text", translate=lambda *_: ["text"])


def useless(settings):
    return object()
