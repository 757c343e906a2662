"""The judgment's time and memory at its size limits, beside a tenth of that size.

usage: python benchmarks/judgment_scaling.py [WORD...]

With words, only the inputs that have one in their name are judged.
A growth of 1 is linear: the same cost for each character. Quadratic growth would show as 10.
Last, an answer of ten times the limit is refused, beside the time that one at the limit takes.
"""

import json
import random
import sys
import time
import tracemalloc
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from sumgate import RuleSettings, judge

SOURCE_CHARS = 1_000_000
ANSWER_CHARS = 195_000
WORST_GROWTH = 3.0

Text = Callable[[int], str]


def drawn(choices: list[str], joiner: str, seed: int) -> Text:
    return lambda size: joiner.join(random.Random(seed).choices(choices, k=size))[:size]


def counted(template: str) -> Text:
    return lambda size: "".join(template.format(n) for n in range(size // 6))[:size]


def repeated(piece: str) -> Text:
    return lambda size: (piece * size)[:size]


def near_loops(even: str, odd: str) -> Text:
    """The Thue-Morse sequence: full of things said twice, with nothing said three times."""
    return lambda size: "".join(odd if n.bit_count() % 2 else even for n in range(size))[:size]


def as_point(text: Text) -> Text:
    return lambda size: json.dumps(
        {"headline": "Notes", "points": [text(size)]}, ensure_ascii=False
    )


def as_points(size: int) -> str:
    points = [f"Lot {n} sold." for n in range(size // 19)]
    return json.dumps({"headline": "Notes", "points": points})


def log_lines(seed: int) -> Text:
    """Lines from one template: every part of each is in the other text, and seldom the whole."""
    draw = random.Random(seed).randrange
    line = "Host {} finished its nightly backup without any errors and wrote to disk {}. "
    return lambda size: "".join(line.format(draw(200), draw(200)) for _ in range(size // 82))


def words(seed: int) -> Text:
    letters = random.Random(0)
    return drawn(["".join(letters.choices("aeioulnrst", k=6)) for _ in range(5000)], " ", seed)


def people(seed: int) -> Text:
    names = words(seed)(7000).title().split()
    return drawn([f"met with {a} {b}," for a, b in pairwise(names)], " ", seed)


def tasks(size: int) -> list[tuple[str, str, int]]:
    """Who is to do what, by which day."""
    names, things = words(1)(700).title().split(), words(2)(size).split()
    return [(names[n % 99], f"{a} {b}", n % 28 + 1) for n, (a, b) in enumerate(pairwise(things))]


def meeting(size: int) -> str:
    line = "{}: I will not fix the {} before March {}, as it costs more.\n"
    return "".join(line.format(*task) for task in tasks(size // 8))[:size]


def notes(size: int) -> str:
    """Each with a date, a figure, an opposite and a lost negation to look into."""
    point = "{} will fix the {} after {} March, at 7 euros less."
    points = [point.format(*task) for task in tasks(size // 11)]
    return json.dumps({"headline": "Notes", "points": points})


def offers(size: int) -> str:
    """Speech in which each thing has a price, a trend and a rival."""
    things = words(1)(2100).split()
    line = "Ann: {} rose to twelve point five, {} is 7, so let's go with {}.\nBo: I'll take it.\n"
    return "".join(
        line.format(*(things[(n + it) % 299] for it in (0, 1, 0))) for n in range(size // 80)
    )


def trends(size: int) -> str:
    things = words(1)(2100).split()
    point = "They chose {}, as {} fell by 12.5 from 7 in week {}."
    points = [point.format(things[n % 299], things[n % 298], n) for n in range(size // 70)]
    return json.dumps({"headline": "Notes", "points": points})


def requests(size: int) -> str:
    line = "{0}: Can you do the {1} by the {2}th?\nBo: Not now. I'll take it by Friday.\n"
    return "".join(line.format(*task) for task in tasks(size // 10))[:size]


def deadlines(size: int) -> str:
    """Each date has to be put together from its parts."""
    point = "{} will do the {} by March {}, 2027."
    points = [point.format(*task) for task in tasks(size // 8)]
    return json.dumps({"headline": "Notes", "points": points})


HANGUL = [chr(code) for code in range(0xAC00, 0xB400)]
SHAPES: dict[str, tuple[Text, Text]] = {
    "one huge line": (words(1), as_point(words(2))),
    "100,000 short sentences": (counted("No {}. "), as_points),
    "near-equal sentences": (counted("Crate number {} left. "), as_point(counted("Crate no {}. "))),
    "log lines": (log_lines(1), as_point(log_lines(2))),
    "a long copy": (counted("Crate number {} left. "), as_point(counted("Crate number {} left. "))),
    "near-loops of words": (words(1), as_point(near_loops("yes ", "no "))),
    "near-loops, unspaced": (drawn(HANGUL, "", 1), as_point(near_loops("가", "나"))),
    "Korean, unspaced": (drawn(HANGUL, "", 1), as_point(drawn(HANGUL, "", 2))),
    "new numbers": (words(1), as_points),
    "Greek": (repeated("Καλημέρα κόσμε "), as_point(counted("Το κιβώτιο {} έφυγε. "))),
    "digits and commas": (drawn(list("0123456789,"), "", 1), as_point(counted("{},"))),
    "white space and dots": (repeated(" ."), as_point(lambda size: repeated(" .")(size) + "x")),
    "broken JSON": (words(1), repeated('{"a\\"}')),
    "open reasoning tags": (words(1), repeated("<think>")),
    "new and joined names": (people(1), as_point(people(2))),
    "measures and ranks": (
        counted("In the {} days it ran, "),
        as_point(counted("its fifth run took {}1 days, ")),
    ),
    "a meeting, and its notes": (meeting, notes),
    "requests, and deadlines": (requests, deadlines),
    "offers, and trends": (offers, trends),
    "near-refusals": (
        counted("I cannot help on day {}. "),
        as_point(counted("I cannot help with lot {}. ")),
    ),
    "slots and quotation marks": (words(1), as_point(counted("[note {0}] “a{0} ‘b <c "))),
    "damaged text": (counted("Row {} ?? \\u00e9 <|x|> "), as_point(counted("Lot {} ?? <|x|> "))),
}


def lots(size: int, each: int) -> list[str]:
    return [f"Lot {n} was sold." for n in range(size // each)]


def growing_loops(size: int) -> str:
    """Loops of every length, one after another."""
    turns = (" ".join(f"w{length}x{n}" for n in range(length)) + " " for length in range(1, 400))
    return "".join(turn * 3 for turn in turns)[:size]


STRING = {"type": "string"}
ITEM = {"type": "object", "properties": {"task": STRING}}
ITEMS = {"type": "object", "properties": {"items": {"type": "array", "items": ITEM}}}
KEYED = {"type": "object", "additionalProperties": STRING}
HOUSE = RuleSettings(forbidden=(r"\bsecret\b",), max_chars={"items.*": 99}, max_items={"*": 5})


def items(key: str, end: str = "]}") -> Text:
    return lambda size: json.dumps({"items": [{key: lot} for lot in lots(size, 34)]})[:-2] + end


# An answer, and what else `judge` is given.
LISTS: dict[str, tuple[Text, dict[str, Any]]] = {
    "list: bullets": (lambda size: "- " + "\n- ".join(lots(size, 22)), {"shape": "bullets"}),
    "list: paragraphs": (lambda size: "\n\n".join(lots(size, 22)), {"shape": "text"}),
    "list: after code": (
        lambda size: "```\nx\n```\n- " + "\n- ".join(lots(size, 22)),
        {"shape": "text"},
    ),
    "list: cut, false starts": (
        lambda size: '{"a": ' * 30 + '{"b": [' + '"x", ' * (size // 6) + '"y" "z" "',
        {"finish_reason": "length"},
    ),
    "list: objects": (items("task"), {"shape": ITEMS}),
    "list: house rules": (items("task"), {"shape": ITEMS, "rules": HOUSE}),
    "list: wrong keys": (items("tusk"), {"shape": ITEMS}),
    "list: cut off": (
        items("task", ', {"task": "And the'),
        {"shape": ITEMS, "finish_reason": "length", "rules": RuleSettings(repair=True)},
    ),
    "list: keys": (lambda size: json.dumps(dict(enumerate(lots(size, 31)))), {"shape": KEYED}),
    "list: German": (
        lambda size: "\n".join(f"Das Los {n} ist nun verkauft." for n in range(size // 31)),
        {"shape": "text"},
    ),
    "loop: one word": (as_point(repeated("again ")), {}),
    "loop: every length": (as_point(growing_loops), {}),
    "loop: many short": (as_point(counted("no no no {} ")), {}),
    "loop: unspaced": (as_point(repeated("会议")), {}),
}


def cost(source: str, output: str, options: dict[str, Any]) -> tuple[float, int]:
    """CPU seconds, the best of two, and the peak of allocated bytes."""
    seconds = []
    for _ in range(2):
        start = time.process_time()
        judge(source, output, language="en", **options)
        seconds.append(time.process_time() - start)
    tracemalloc.start()
    judge(source, output, language="en", **options)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return min(seconds), peak


def main() -> int:
    print(f"{'input':26}{'seconds':>8}{'growth':>8}{'MB':>6}{'growth':>8}")
    worst = 0.0
    inputs = {name: (source, answer, {}) for name, (source, answer) in SHAPES.items()}
    inputs |= {name: (words(1), *given) for name, given in LISTS.items()}
    for name, (source, answer, options) in inputs.items():
        if not any(word in name for word in sys.argv[1:] or [""]):
            continue
        small = cost(source(SOURCE_CHARS // 10), answer(ANSWER_CHARS // 10), options)
        seconds, peak = cost(source(SOURCE_CHARS), answer(ANSWER_CHARS), options)
        slower, larger = seconds / small[0] / 10, peak / small[1] / 10
        worst = max(worst, slower, larger)
        print(f"{name:26}{seconds:8.2f}{slower:8.2f}{peak / 1e6:6.0f}{larger:8.2f}", flush=True)
    source, answer = SHAPES["one huge line"]
    judged, refused = (cost(source(SOURCE_CHARS), answer(ANSWER_CHARS * n), {}) for n in (1, 10))
    print(f"refused at ten times the limit: {refused[0] / judged[0]:.3f} of the time at the limit")
    return 0 if worst <= WORST_GROWTH and refused[0] < judged[0] else 1


if __name__ == "__main__":
    sys.exit(main())
