"""A merge of objects in which the model chooses the entries of lists by their numbers.

Asked to write the lists again, a small model returns the first part alone, and any model pays for
each word and may change one. The value that is put together here is judged like any answer.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, Self

from sumgate.models.state import Draft
from sumgate.policy.prompts import as_prompted
from sumgate.rules.house import names
from sumgate.rules.items import Item, answers, items_of, reversals
from sumgate.rules.merging import stands_for
from sumgate.settings.all import Settings
from sumgate.shapes.json_answers import first_object
from sumgate.shapes.shape import Shape
from sumgate.shapes.values import below, children, without_duplicates


class Choice:
    """The parts of one merge, for the strict `schema` of their shape."""

    def __init__(self, parts: list[Any], schema: dict[str, Any], max_items: dict[str, int]) -> None:
        self._parts, self._schema = parts, schema
        self._items = items_of(parts)
        listed = defaultdict(list)
        for item in self._items:
            listed[item.path].append(item)
        self._lists: dict[str, list[Item]] = {}
        self._room: dict[str, int] = {}
        for key, own in schema.get("properties", {}).items():
            path = below("", key)
            forms = [it for it in (own, *own.get("anyOf", ())) if it.get("type") == "array"]
            entries = _once(listed[path])
            if entries and forms and "prefixItems" not in forms[0] and all(map(_is_flat, entries)):
                limits = [limit for pattern, limit in max_items.items() if names(pattern, path)]
                self._room[key] = min(len(entries), forms[0].get("maxItems", len(entries)), *limits)
                self._lists[key] = entries

    @classmethod
    def of(cls, draft: Draft, shape: Shape, settings: Settings) -> Self | None:
        """None unless it is a merge of objects that have lists to choose from."""
        schema = shape.schema(1, 1) if draft.parts and shape.kind == "object" else None
        choice = cls(draft.parts, schema, settings.max_items) if schema else None
        return choice if choice and choice._lists else None

    def shown(self) -> str:
        """Each key with its numbered entries, or with what each part has for it."""
        changed, answered = dict(reversals(self._items)), dict(answers(self._items))
        lines = []
        for key in dict.fromkeys(key for part in self._parts for key in part):
            if key not in self._lists:
                own = (f"- {as_prompted(part[key])}" for part in self._parts if key in part)
                lines += [f"{as_prompted(key)}:", *own]
                continue
            lines.append(f"{as_prompted(key)} (room for {self._room[key]}):")
            for number, item in enumerate(self._lists[key], 1):
                hint = " [changed later]" if item in changed else ""
                hint = " [may be answered later]" if item in answered else hint
                lines.append(f"{number}. {as_prompted(item.text)}{hint}")
        return "\n".join(lines)

    def schema(self) -> dict[str, Any]:
        numbers = {"type": "array", "items": {"type": "integer"}}
        chosen = {key: numbers | {"maxItems": room} for key, room in self._room.items()}
        return self._schema | {"properties": self._schema["properties"] | chosen}

    def answer_in(self, reply: str | None) -> str | None:
        """The whole value. A reply that chooses nothing by number is taken as it was written."""
        value = first_object(reply or "")
        kept: dict[str, list[Item]] = {}
        for key, entries in self._lists.items():
            numbers = [it for _, it in children(value.get(key))]
            if not all(type(number) is int for number in numbers):
                return reply
            chosen = [entries[n - 1] for n in numbers if 0 < n <= len(entries)]
            kept[key] = list(dict.fromkeys(self._updated(chosen, entries)))[: self._room[key]]
        if not any(kept.values()):
            return reply
        # While there is room, only what another entry stands for may go. The latest comes first.
        for key, entries in self._lists.items():
            for item in reversed(entries):
                if len(kept[key]) < self._room[key] and not _is_in(kept, item):
                    kept[key].append(item)
            self._share_out(kept, key)
        lists = {key: [it.value for it in self._lists[key] if it in kept[key]] for key in kept}
        return json.dumps(value | lists, ensure_ascii=False)

    def _share_out(self, kept: dict[str, list[Item]], key: str) -> None:
        """A small model fills a list from its start, and would leave out how a meeting ended.

        So a part with no entry gets its first, for the last choice of the part that has most.
        """
        own, changed = kept[key], dict(reversals(self._items))
        for item in self._lists[key]:
            counts = Counter(it.part for it in own)
            if item.part not in counts and item not in changed and not _is_in(kept, item):
                spare = max(reversed(own), key=lambda it: counts[it.part], default=None)
                if spare and counts[spare.part] > 1:
                    own[own.index(spare)] = item

    def _updated(self, chosen: list[Item], entries: list[Item]) -> Iterator[Item]:
        """What takes an entry back takes its place. The judge sees to the less plain cases."""
        changed = dict(reversals(self._items))
        for item in chosen:
            while (later := changed.get(item)) and later in entries:
                if later in chosen and not later.revises:
                    break
                item = later
            yield item


def _once(items: list[Item]) -> list[Item]:
    """Of equal entries the last stands, since it may undo a change between them."""
    last = {item.text: item for item in items}
    return [it for it in items if it is last[it.text] or without_duplicates([it.value] * 2)[1:]]


def _is_flat(item: Item) -> bool:
    """An entry with lists of its own is a section, which may have to be joined with another."""
    if isinstance(item.value, dict):
        return not any(isinstance(inner, dict | list) for inner in item.value.values())
    return item.index is not None and isinstance(item.value, str)


def _is_in(kept: dict[str, list[Item]], item: Item) -> bool:
    """An equal entry is still there only if it is a record that may occur twice."""
    every = (other for entries in kept.values() for other in entries)
    return any(it is item or (it.text != item.text and stands_for(it, it, item)) for it in every)
