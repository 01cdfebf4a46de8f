"""A Python file's identity: its syntax tree, without its credentials."""

from __future__ import annotations

import ast
import functools
import hashlib
import importlib.util
import itertools
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from zoo.spec.masking import MASK, is_secret, looks_generated, names_a_credential

KNOWN_TOKENS = re.compile(
    r"\b(sk-[\w-]{20,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|hf_\w{30,}"
    r"|xox[abprs]-[\w-]{10,}|(AKIA|ASIA)[A-Z0-9]{16})"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\]*"
)
_PASSWORD_IN_ADDRESS = re.compile(r"://[^\s/:{]+:[^\s{]+@")
_CREDENTIAL_MODULE = re.compile(r"(secrets?|credentials?|passwords?|(api_?)?keys)\.py")
_COSMETIC_FIELDS = ("kind", "type_comment", "type_ignores", "ctx")
_SHORTEST_CREDENTIAL = 4


def code_hash(name: str, source: bytes) -> str:
    """Comments, formatting, docstrings, credentials and the Python version leave it alone."""
    source = without_credentials(name, source)
    tree = _parsed(source)
    try:
        content = source if tree is None else ascii(_structure(tree)).encode()
    except (RecursionError, ValueError):  # a very long expression or number
        content = source
    return hashlib.sha256(content).hexdigest()


@functools.lru_cache(maxsize=256)
def without_credentials(name: str, source: bytes) -> bytes:
    """`source` itself, unless it holds a credential."""
    if (tree := _parsed(source)) is None:
        return source
    original = importlib.util.decode_source(source)
    lines = [f"{line}\n".encode() for line in original.split("\n")]
    starts, text = [0, *itertools.accumulate(map(len, lines))], b"".join(lines)[:-1]
    spans = {
        (starts[node.lineno - 1] + node.col_offset, starts[last - 1] + end)
        for node in _credentials(tree, bool(_CREDENTIAL_MODULE.fullmatch(Path(name).name)))
        if (last := node.end_lineno) and (end := node.end_col_offset)
    }
    for start, end in sorted(spans, reverse=True):
        text = b'%s"%s"%s' % (text[:start], MASK.encode(), text[end:])
    masked = KNOWN_TOKENS.sub(MASK, text.decode())
    return source if masked == original else masked.encode()


def imported_names(source: bytes) -> Iterator[str]:
    """Every module that an import statement may name. A relative one starts with dots."""
    for node in ast.walk(_parsed(source) or ast.Module([], [])):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield from (f"{module}{'.' * bool(node.module)}{alias.name}" for alias in node.names)


@functools.lru_cache(maxsize=8)
def _parsed(source: bytes) -> ast.Module | None:
    with warnings.catch_warnings(), suppress(SyntaxError, ValueError, RecursionError):
        warnings.simplefilter("ignore")
        return ast.parse(source)
    return None


def _structure(node: Any) -> Any:
    """Unlike `ast.dump`, this leaves out the empty fields that each Python version adds."""
    if isinstance(node, list):
        return [_structure(item) for item in node if not _does_nothing(item)]
    if isinstance(node, ast.Constant):
        return "Constant", node.value
    if not isinstance(node, ast.AST):
        return node
    fields = ((k, _structure(v)) for k, v in ast.iter_fields(node) if k not in _COSMETIC_FIELDS)
    return type(node).__name__, [(key, value) for key, value in fields if value not in (None, [])]


def _does_nothing(node: Any) -> bool:
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_text or isinstance(node, ast.Pass)


def _credentials(tree: ast.AST, is_credential_module: bool) -> Iterator[ast.Constant]:
    """Stricter than for arguments: a wrong guess here would hide an edit."""
    in_f_strings = {
        id(part) for n in ast.walk(tree) if isinstance(n, ast.JoinedStr) for part in ast.walk(n)
    }
    for key, node in _named_values(tree):
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        if (
            is_text
            and id(node) not in in_f_strings
            and len(text := node.value) >= _SHORTEST_CREDENTIAL
        ):
            is_suspect = is_credential_module or is_secret(key, text)
            is_named = names_a_credential(key) or (is_suspect and looks_generated(text))
            if is_named or _PASSWORD_IN_ADDRESS.search(text):
                yield node


def _named_values(tree: ast.AST) -> Iterator[tuple[str, Any]]:
    for node in ast.walk(tree):
        match node:
            case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target):
                yield _name_of(target), node.value
            case ast.keyword():
                yield node.arg or "", node.value
            case ast.Dict():
                yield from zip(map(_name_of, node.keys), node.values, strict=True)
            case ast.arguments():
                in_order = [*node.posonlyargs, *node.args][::-1], node.defaults[::-1]
                for names, values in (in_order, (node.kwonlyargs, node.kw_defaults)):
                    yield from zip((each.arg for each in names), values, strict=False)
            case ast.Call(args=[ast.Constant() as name, default]):  # as os.getenv("KEY", "...")
                yield _name_of(name), default
            case ast.Constant():
                yield "", node


def _name_of(node: Any) -> str:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.Constant(value=str(name)):
            return name
        case ast.Subscript():
            return _name_of(node.slice)
    return ""
