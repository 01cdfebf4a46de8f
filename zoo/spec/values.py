"""Parses config text as Python literals. The text is never evaluated."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterable
from typing import Any

from zoo.errors import BadInput
from zoo.spec.yaml_files import MAX_DEPTH

MAX_TEXT = 10_000
MAX_ITEMS = 10_000

_WORDS = {"true": True, "false": False, "none": None, "null": None}
_ARITHMETIC = re.compile(r"[\d.]+(e-?\d+)?(\s*(\*\*?|/)\s*-?[\d.]+(e-?\d+)?)+")
_ALLOWED = "numbers, strings, lists, tuples, dict(...), {...} and class names"


class _NotALiteral(ValueError):
    pass


def parse_value(text: str, key: str) -> Any:
    """Parse one value. A bare word, a path or a dotted name is a string."""
    if len(text) > MAX_TEXT:
        raise BadInput(f"{key} is over the limit of {MAX_TEXT:,} characters. Shorten it.")
    text = text.strip()
    if not (re.search(r"[(\[{]|^['\"]", text) or _ARITHMETIC.fullmatch(text)):
        return _word(text)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the compiler warns about odd escapes and numbers
            return _literal(ast.parse(text, mode="eval").body, depth=0)
    except _NotALiteral as error:
        problem = str(error)
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError):
        problem = f"cannot read {text[:80]!r}"
    raise BadInput(
        f"{key}: {problem}. Config text is never run: it may hold {_ALLOWED}. "
        "Put quotes around text that has brackets in it."
    )


def parse_pairs(pairs: Iterable[str], flag: str) -> dict[str, Any]:
    """`key:value` words from the command line, split at the first colon."""
    values = {}
    for pair in pairs:
        key, colon, text = pair.partition(":")
        if not colon or not key.strip().isidentifier():
            raise BadInput(f"{flag} takes key:value words, such as gamma:0.98, and not {pair!r}.")
        values[key.strip()] = parse_value(text, key)
    return values


def _word(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return text


def _literal(node: ast.expr | None, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise _NotALiteral(f"it is nested deeper than the limit of {MAX_DEPTH} levels")

    def inner(child: ast.expr | None) -> Any:
        return _literal(child, depth + 1)

    match node:
        case ast.Constant(value=str() | int() | float() | None):
            return node.value
        case ast.List():
            return [inner(item) for item in node.elts]
        case ast.Tuple():
            return tuple(inner(item) for item in node.elts)
        case ast.Set() if all(isinstance(inner(item), str) for item in node.elts):
            return {inner(item) for item in node.elts}
        case ast.Dict():
            return {inner(k): inner(v) for k, v in zip(node.keys, node.values, strict=True)}
        case ast.Call(func=ast.Name(id="dict"), args=[]) if all(k.arg for k in node.keywords):
            return {keyword.arg: inner(keyword.value) for keyword in node.keywords}
        case ast.Call(func=ast.Name(id="int" | "float" as kind), args=[argument], keywords=[]):
            return (int if kind == "int" else float)(inner(argument))
        case ast.UnaryOp(op=ast.USub()):
            return -inner(node.operand)
        case ast.UnaryOp(op=ast.UAdd()):
            return +inner(node.operand)
        case ast.BinOp(op=ast.Mult() | ast.Div() | ast.Pow()):
            return _arithmetic(node.op, inner(node.left), inner(node.right))
        case ast.Name() | ast.Attribute() if re.fullmatch(r"[\w.]+", name := ast.unparse(node)):
            return _word(name)
    raise _NotALiteral(f"{ast.unparse(node)[:80] if node else '**'} is not a plain value")


def _arithmetic(operator: ast.operator, left: Any, right: Any) -> Any:
    """The arithmetic that configs use, such as 2**10, 1/3 and [256]*2, with bounded results."""
    if isinstance(operator, ast.Mult) and isinstance(left, list) and isinstance(right, int):
        if len(left) * right > MAX_ITEMS or not all(isinstance(x, int | float) for x in left):
            raise _NotALiteral(f"only lists of numbers can be repeated, to {MAX_ITEMS:,} items")
        return left * right
    if not all(isinstance(side, int | float) and abs(side) < 2**63 for side in (left, right)):
        raise _NotALiteral("arithmetic takes numbers below 2**63")
    if isinstance(operator, ast.Pow):
        if abs(right) > 64 or left < 0:
            raise _NotALiteral("a power takes a positive base and an exponent of at most 64")
        return left**right
    return left * right if isinstance(operator, ast.Mult) else left / right
