"""How often the language audit errs on single fields, on parallel news text.

usage: python benchmarks/languages.py FOLDER

FOLDER is NTREX-128/ of github.com/MicrosoftTranslator/NTREX (CC BY-SA 4.0): the same sentences,
professionally translated. Each is audited beside one field that is in the target language.
"""

import argparse
from functools import cache
from pathlib import Path

import langcodes

from sumgate import RuleSettings
from sumgate.language.audit import audit
from sumgate.language.tags import LANGUAGES, resolve

# The set's name for a language's file, where that is not its three-letter code.
FILES = {
    "ar": "arb",
    "az": "aze-Latn",
    "ckb": "ckb-Arab",
    "en": "eng-US",
    "fil": "fil",
    "sr": "srp-Cyrl",
    "sr-Latn": "srp-Latn",
    "zh-Hans": "zho-CN",
    "zh-Hant": "zho-TW",
}
NEIGHBOURS = "zh-Hans/zh-Hant ja/zh-Hant da/nb sv/nb cs/sk es/pt es/ca ru/uk ru/bg hi/mr fa/ar"
RULES = RuleSettings()


@cache
def sentences(folder: Path, tag: str) -> list[str]:
    name = FILES.get(tag) or langcodes.get(tag).to_alpha3()
    text = (folder / f"newstest2019-ref.{name}.txt").read_text(encoding="utf-8-sig")
    return [line for line in text.split("\n") if line.strip()]


def flagged(folder: Path, written_in: str, target: str) -> float:
    """The share of sentences that are called a mismatch."""
    anchor, source = sentences(folder, target)[4], sentences(folder, "fr")[4]
    texts = sentences(folder, written_in)
    found = (audit({"anchor": anchor, "text": text}, target, source, RULES) for text in texts)
    return sum(any(each.field == "text" for each in findings) for findings in found) / len(texts)


def report(title: str, shares: dict[str, float]) -> None:
    worst = sorted(shares.items(), key=lambda item: -item[1])[:4]
    mean = sum(shares.values()) / len(shares)
    print(f"{title}: {mean:.2%} over {len(shares)}; worst", *(f"{n} {s:.1%}" for n, s in worst))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    # Norwegian and Chinese are there as their varieties; the set has no Odia.
    tags = [resolve(tag) for tag in {**LANGUAGES, **FILES} if tag not in ("no", "or", "zh")]
    pairs = [pair.split("/")[::step] for pair in NEIGHBOURS.split() for step in (1, -1)]
    others = [tag for tag in tags if tag != "en"]
    report("right, but flagged", {tag: flagged(folder, tag, tag) for tag in tags})
    report("English, but passed", {tag: 1 - flagged(folder, "en", tag) for tag in others})
    report("passed as English", {tag: 1 - flagged(folder, tag, "en") for tag in others})
    report("a neighbour, but passed", {f"{a}-as-{b}": 1 - flagged(folder, a, b) for a, b in pairs})


if __name__ == "__main__":
    main()
