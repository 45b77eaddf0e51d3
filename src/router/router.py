"""A router that `routebench learn` wrote. Call `needs_baseline`. It may hold words from the rows that it learned on."""

from __future__ import annotations

import json
import math
import re
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

_BUCKETS = 1 << 18
_SPACE = " \t\r\n"
_LOWER = {capital: capital + 32 for capital in range(ord("A"), ord("Z") + 1)}
_TOKEN = re.compile("[a-z\u00c0-\u1fff]+|[0-9]+|[^ \t\r\n]")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def needs_baseline(row: Mapping[str, Any], reply: str | None = None) -> bool:
    """A router that decides after the cheap call needs its reply, and any `confidence` in the row.

    Without a reply, as when that call failed, it asks for the baseline. A row that lacks one of `FIELDS` is a KeyError.
    """
    if _ROUTER["decides"] == "after":
        if reply is None:
            return True
        row = {**row, _ROUTER["reply_field"]: reply}
    missing = [name for name in FIELDS if name not in row]
    if missing:
        raise KeyError(f"the router goes by {FIELDS}, but the row lacks {missing}")
    return bool(_score(_ROUTER["rule"], row) >= _ROUTER["threshold"])


def _score(rule: Any, row: Mapping[str, Any]) -> float:
    if rule["kind"] == "random":
        return zlib.crc32(_text_in(row, rule["fields"]).encode(errors="replace")) / 2**32
    if rule["kind"] == "length":
        return float(rule["sign"] * len(_text_in(row, rule["fields"])))
    if rule["kind"] == "threshold":
        number = _number(row.get(rule["field"]))
        return math.inf if number is None else float(rule["sign"] * number)
    if rule["kind"] == "table":
        return float(rule["scores"].get(_text_in(row, [rule["field"]]), rule["otherwise"]))
    known = [(_PLACES[bucket], value) for bucket, value in _features(rule, row) if bucket in _PLACES]
    gain, log_cost = (_predict(rule[name], known) for name in ("gain", "log_cost"))
    return gain / math.exp(max(-20, min(20, log_cost)))


def _predict(linear: Any, known: list[tuple[int, float]]) -> float:
    total: float = linear["intercept"]
    for place, value in known if linear["weights"] else []:
        total += value * linear["weights"][place]
    return total


def _features(model: Any, row: Mapping[str, Any]) -> list[tuple[int, float]]:
    texts = {"p": _text_in(row, model["fields"])}
    if model["reply"] is not None:
        texts["r"] = _text_in(row, [model["reply"]])
    words: list[tuple[int, float]] = []
    measures: list[float] = []
    for block, text in texts.items():
        tokens = ["0" if "0" <= token[0] <= "9" else token for token in _TOKEN.findall(text.translate(_LOWER))]
        words += _words(block, tokens)
        if block == "r":
            words += _words("e", tokens[-12:])
        counts = (len(text), len(tokens), len(set(tokens)), tokens.count("0"), text.count("\n"))
        measures += [math.log(1 + count) for count in counts]
    if model["confidence"] is not None:
        measures.append(_number(row.get(model["confidence"])) or 0)
    for place, (mean, spread) in enumerate(model["scales"]):
        words.append((_BUCKETS + place, 0.2 * max(-3, min(3, (measures[place] - mean) / spread))))
    return words


def _words(block: str, tokens: list[str]) -> list[tuple[int, float]]:
    pairs = [f"{tokens[place - 1]} {tokens[place]}" for place in range(1, len(tokens))]
    counts = Counter(zlib.crc32(f"{block} {words}".encode(errors="replace")) % _BUCKETS for words in tokens + pairs)
    weights = [(bucket, 1 + math.log(count)) for bucket, count in sorted(counts.items())]
    length = math.sqrt(sum(weight * weight for _, weight in weights))
    return [(bucket, weight / length) for bucket, weight in weights]


def _text_in(row: Mapping[str, Any], names: Sequence[str]) -> str:
    return "\n".join(_text(row.get(name)) for name in names)


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, (int, float)):
        return f"{value:.0f}" if value % 1 == 0 else f"{value:.6f}"
    if isinstance(value, Mapping):
        return _text([value[name] for name in sorted(value)])
    if isinstance(value, (list, tuple)):
        return "\n".join(map(_text, value))
    return str(value).strip(_SPACE)


def _number(value: object) -> float | None:
    if isinstance(value, str):
        text = value.strip(_SPACE)
        return float(text) if len(text) < 100 and _NUMBER.fullmatch(text) else None
    return float(value) if isinstance(value, (int, float)) and not isinstance(value, bool) else None


_ROUTER: Any = json.loads("{}")
_NAMES = (*_ROUTER["rule"].get("fields", []), *map(_ROUTER["rule"].get, ("field", "confidence")))
FIELDS: list[str] = [name for name in _NAMES if name is not None]
_PLACES = {bucket: place for place, bucket in enumerate(_ROUTER["rule"].get("buckets", []))}
