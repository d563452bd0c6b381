"""A category's code as ONNX operators, for the same spellings that the encoder accepts.

ONNX cannot trim or fold text, but it can match it. So each spelling that is not found as it stands is tried
against regular expressions. One expression for each bit of the code takes the place of one for each level.
"""

import re
from unicodedata import normalize

import numpy as np

from core.encoding.features import UNKNOWN, CategoryFeature
from core.graph import Graph
from core.tables.cells.categories import loose_key
from core.tables.cells.missing import MISSING_MARKS

_SPACE = "[\\s\u00a0\u2000-\u200a\u202f\u3000]"
_PER_EXPRESSION = 255
"""More alternatives could pass the memory that RE2, the runtimes' engine, allows an expression."""
_NO_CODE = UNKNOWN - 1
_PLAIN_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def export_code(graph: Graph, feature: CategoryFeature) -> str:
    """As a double, for each row."""
    exact = [*feature.levels, *sorted(MISSING_MARKS - {*feature.levels})]
    codes = {each: feature.code(each) for each in exact}
    # These must keep their case, because a loose match would give them another code.
    strict = {
        re.escape(each): code
        for each, code in codes.items()
        if feature.loose_codes.get(loose_key(each), feature.unknown) != code
    }
    loose = {_loosely(key): code for key, code in feature.loose_codes.items()}
    code = graph("Identity", float(feature.unknown))
    for patterns in (list(loose.items()), list(strict.items())):
        for start in range(0, len(patterns), _PER_EXPRESSION):
            code = _overridden(graph, feature.name, patterns[start : start + _PER_EXPRESSION], code)
    table = {"keys_strings": list(codes), "values_int64s": list(codes.values()), "default_int64": _NO_CODE}
    found = graph.as_double(graph("LabelEncoder", feature.name, domain="ai.onnx.ml", **table))
    return graph("Where", graph("Equal", found, float(_NO_CODE)), code, found)


def _overridden(graph: Graph, texts: str, patterns: list[tuple[str, int]], code: str) -> str:
    """The code of the pattern that a text matches, or else `code`. Patterns are numbered from 1."""
    bits = []
    for bit in range(len(patterns).bit_length()):
        either = "|".join(each for number, (each, _) in enumerate(patterns, 1) if number >> bit & 1)
        matches = graph("RegexFullMatch", texts, pattern=f"{_SPACE}*(?:{either}){_SPACE}*")
        bits.append(graph("Mul", graph.as_double(matches), 2.0**bit))
    number = graph("Sum", *bits)
    codes = np.zeros(2 ** len(bits))
    codes[1 : len(patterns) + 1] = [each for _, each in patterns]
    return graph(
        "Where", graph("Greater", number, 0.0), graph("Gather", codes, graph.as_indices(number)), code
    )


def _loosely(key: str) -> str:
    """What `loose_key` turns into this key."""
    if _PLAIN_DECIMAL.fullmatch(key) and loose_key(f"{key}{'0' if '.' in key else '.0'}") == key:
        return (
            ("" if key.startswith("-") else r"\+?") + re.escape(key) + ("0*" if "." in key else r"(?:\.0*)?")
        )
    parts = [f"{_SPACE}+" if each == " " else _either_form(each) for each in key]
    between = f"{_SPACE}*" if key != key.upper() else ""
    return f"(?i:{between.join(parts).replace(f's{between}s', f'(?:s{between}s|ß)')})"


def _either_form(letter: str) -> str:
    """An accent may be part of its letter, or follow it."""
    apart = normalize("NFD", letter)
    return re.escape(letter) if apart == letter else f"(?:{re.escape(letter)}|{re.escape(apart)})"
