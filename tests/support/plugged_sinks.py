"""Sinks as a user would plug them in. A test steers them with files in the worker's folder."""

import json
import time
from pathlib import Path


class Failing:
    """Raises while the file `down` exists, and else appends to `taken.jsonl`."""

    def __init__(self, settings):
        self.namespace = settings.namespace

    def emit(self, events):
        with Path("offers").open("a") as offers:
            offers.write(".")
        self.check()
        with Path("taken.jsonl").open("a") as taken:
            taken.write("".join(json.dumps(event) + "\n" for event in events))

    def check(self):
        if Path("down").exists():
            raise ConnectionError("canary")


class Hanging(Failing):
    def check(self):
        while Path("down").exists():
            time.sleep(0.02)


class Asynchronous(Failing):
    async def emit(self, events):
        pass
