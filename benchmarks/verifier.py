"""How well the `nli` verifier tells unsupported claims from supported ones.

usage: python benchmarks/verifier.py summaries FILE SCRATCH [--model NAME]
       python benchmarks/verifier.py translations FILE SCRATCH [--model NAME]

FILE has chunk results. For `summaries`, `metadata.expect.suspect` says that people marked a span as
unsupported, and `metadata.expect.marked` in which points. For `translations`, those whose
`metadata.kind` is "language-right" have points that translate sentences of their source.
SCRATCH keeps what the model said of each premise and claim, so that a second run costs little.
"""

import argparse
import json
import math
import random
import time
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import torch

import sumgate
from sumgate.backends.entailment import EntailmentVerifier, Inference
from sumgate.models.verdict import CLAIM_RULES
from sumgate.rules.support import claims_in
from sumgate.settings.backends import ENCODER, ENGLISH_NLI, MULTILINGUAL_NLI
from sumgate.shapes.summary import SUMMARY
from sumgate.text.compacting import compact

DEFAULT = sumgate.RuleSettings().verify_threshold
LEFT_ALONE = 0.8


class Remembering(EntailmentVerifier):
    """The product's verifier, which asks its model about each pair only once."""

    def __init__(self, model, scratch):
        super().__init__(model, ENCODER, timeout=86400)
        self.model, self.scratch, self.seconds = model, scratch, 0
        lines = scratch.read_text().splitlines() if scratch.exists() else []
        self.known = {key: rest for key, *rest in map(json.loads, lines)}

    def infer(self, pairs):
        keys = [sha256(json.dumps([self.model, *pair]).encode()).hexdigest()[:24] for pair in pairs]
        if new := {k: pair for k, pair in zip(keys, pairs, strict=True) if k not in self.known}:
            started = time.process_time()
            found = super().infer(list(new.values()))
            seconds = (time.process_time() - started) / len(new)
            with self.scratch.open("a") as file:
                for key, inference in zip(new, found, strict=True):
                    self.known[key] = [*inference, seconds]
                    print(json.dumps([key, *self.known[key]]), file=file)
        self.seconds += sum(self.known[key][2] for key in keys)
        return [Inference(*self.known[key][:2]) for key in keys]


class Scored(NamedTuple):
    wrong: bool
    in_code: bool
    scores: list[float]
    points: list[tuple[float, bool]]

    def alone(self):
        return min(self.scores, default=1), self.wrong

    def with_rules(self):
        return (-1, self.wrong) if self.in_code else self.alone()


WARN = dict.fromkeys(CLAIM_RULES, "warn")


def scored(row, verifier):
    verdict = sumgate.judge(row["source"], row["output"], language=row["language"], severity=WARN)
    in_code = any(it.rule in CLAIM_RULES for it in verdict.warnings)
    claims = claims_in(verdict.summary, SUMMARY) if verdict.action == "accept" else []
    scores = verifier.verify(row["source"], [claim.text for claim in claims]).scores
    expect, points = row["metadata"]["expect"], []
    for number, point in enumerate(json.loads(row["output"])["points"]):
        own = [s for c, s in zip(claims, scores, strict=True) if compact(c.text) in compact(point)]
        points.append((min(own, default=1), number in expect["marked"]))
    return Scored(expect["suspect"], in_code, scores, points)


def rates(cases, threshold):
    """The share of the wrong that is caught, and of the right that is left alone."""
    caught = [score < threshold for score, wrong in cases if wrong]
    spared = [score >= threshold for score, wrong in cases if not wrong]
    return [(sum(hits), len(hits)) for hits in (caught, spared)]


def balanced(cases, threshold):
    return sum(hits / count for hits, count in rates(cases, threshold)) / 2


def report(title, cases, threshold=DEFAULT):
    (caught, wrong), (spared, right) = found = rates(cases, threshold)
    margin = 0.98 * math.sqrt(sum(hits * (count - hits) / count**3 for hits, count in found))
    print(
        f"{title}: caught {caught} of {wrong} ({caught / wrong:.0%}), left alone {spared} of"
        f" {right} ({spared / right:.0%}), balanced {balanced(cases, threshold):.1%} ± {margin:.1%}"
    )


def half_of(source):
    return crc32(source.encode()) % 2


def summaries(rows, verifier):
    halves = [[], []]
    for row in rows:
        halves[half_of(row["source"])].append(scored(row, verifier))
    tuning = [each.with_rules() for each in halves[0]]
    allowed = []
    for threshold in (step / 200 for step in range(201)):
        spared, right = rates(tuning, threshold)[1]
        allowed += [threshold] * (spared / right >= LEFT_ALONE)
    chosen = max(allowed, key=lambda threshold: balanced(tuning, threshold))
    print(f"the first half chooses the threshold {chosen}; below, it is {DEFAULT}")
    for name, half in zip(("first", "second"), halves, strict=True):
        report(f"{name} half, rules in code", [(not it.in_code, it.wrong) for it in half])
        report(f"{name} half, verifier", [it.alone() for it in half])
        report(f"{name} half, both", [it.with_rules() for it in half])
        report(f"{name} half, single points", [point for it in half for point in it.points])
    claims = sum(len(it.scores) for half in halves for it in half)
    print(f"{verifier.seconds / claims:.2f} CPU s a claim")


def swaps(rows, language):
    """A source, a point of its summary, and a point in the same language from another article."""
    rows = [r for r in rows if r["language"] == language]
    rows = [r for r in rows if r["metadata"]["kind"] == "language-right"]
    points = [(r["source"], p) for r in rows for p in json.loads(r["output"])["points"]]
    chance = random.Random(0)
    chance.shuffle(points)
    for source, point in points:
        yield source, point, chance.choice([p for s, p in points if s != source])


def translations(rows, verifier):
    started, claims = time.process_time(), 0
    for name, half in (("first", 0), ("second", 1)):
        for language in ("en", "ko"):
            cases = []
            for source, right, swapped in swaps(rows, language):
                if half_of(source) == half:
                    scores = verifier.verify(source, [right, swapped]).scores
                    cases += zip(scores, (False, True), strict=True)
            report(f"{name} half, {language}", cases)
            claims += len(cases)
    print(f"{(time.process_time() - started) / claims:.2f} CPU s a claim, if SCRATCH was empty")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["summaries", "translations"])
    parser.add_argument("file", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--model")
    given = parser.parse_args()
    torch.set_num_threads(1)
    rows = [json.loads(line) for line in given.file.read_bytes().splitlines()]
    if given.what == "summaries":
        summaries(rows, Remembering(given.model or ENGLISH_NLI, given.scratch))
    else:
        translations(rows, Remembering(given.model or MULTILINGUAL_NLI, given.scratch))


if __name__ == "__main__":
    main()
