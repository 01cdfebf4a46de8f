"""Masks credentials in logs and in data sent to trackers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

MASK = "***"

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")
_CREDENTIAL = re.compile(
    r"(pass(word|wd|phrase)|credentials?|authorization|secret_?key)$"
    r"|(api|access|private|licen[cs]e|account)_?keys?$"
)
_CREDENTIAL_AS_TEXT = re.compile(r"(pass(word|wd|phrase)|credentials?|authorization)_")
# Games and vocabularies use these words too: secret_length, secret: [1, 2], pad_token: <pad>.
_AMBIGUOUS = re.compile(r"(token|secret)$|(^|_)(auth|pwd|pass|cookie|sig|signature)$")
_MARKER = re.compile(r"[<\[].*[>\]]")
_GENERATED = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{8,}|\S{20,}")
_USER_INFO = re.compile(r"(?<=://)\S+@")
_QUERY_FIELD = re.compile(r"(?<=[?&])([\w.-]+)=([^&\s'\"]+)")
_MIN_SECRET_LENGTH = 4  # replacing a shorter secret wherever it occurs would garble the text


def is_secret(key: str, value: Any) -> bool:
    if value is None or isinstance(value, bool) or value == "":
        return False
    words = _words(key)
    if _CREDENTIAL.search(words):
        return True
    if isinstance(value, list | tuple):
        return any(is_secret(key, item) for item in value)
    if not isinstance(value, str):
        return isinstance(value, dict) and bool(_AMBIGUOUS.search(words))
    if _AMBIGUOUS.search(words):
        return len(value) >= _MIN_SECRET_LENGTH and not _MARKER.fullmatch(value)
    return bool(_CREDENTIAL_AS_TEXT.search(words)) or ("secret" in words and looks_generated(value))


def names_a_credential(key: str) -> bool:
    """Whether `key` says so beyond doubt, whatever its value."""
    return bool(_CREDENTIAL.search(_words(key)))


def looks_generated(text: str) -> bool:
    return bool(_GENERATED.fullmatch(text))


def masked_keys(value: Any, key: str = "") -> Iterator[str]:
    """The keys whose values were replaced by MASK, here or by release 1's wider rule."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from masked_keys(item, str(name))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from masked_keys(item, key)
    elif isinstance(value, str) and MASK in value:
        was_sought = is_secret(key, "text") or "secret" in _words(key)
        if (value == MASK and was_sought) or re.search(r"://(\*{3}@|\S*=\*{3})", value):
            yield key


def _words(key: str) -> str:
    return _WORD_START.sub("_", key).lower()


def mask(value: Any) -> Any:
    """A copy of plain data without its secret-looking entries, at any depth."""
    if isinstance(value, dict):
        return {k: MASK if is_secret(str(k), v) else mask(v) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [mask(item) for item in value]
    return mask_text(value) if isinstance(value, str) else value


def mask_text(text: str, secrets: Iterable[str] = ()) -> str:
    """`text` with the given secrets, and the credentials in any URL, masked."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _MIN_SECRET_LENGTH:
            text = text.replace(secret, MASK)
    text = _USER_INFO.sub(f"{MASK}@", text)
    return _QUERY_FIELD.sub(lambda m: f"{m[1]}={MASK}" if is_secret(m[1], "text") else m[0], text)


def secrets_in(value: Any, *, is_inside_secret: bool = False) -> Iterator[str]:
    """The values that `mask` would hide, so that error messages can be masked too."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from secrets_in(
                item, is_inside_secret=is_inside_secret or is_secret(str(key), item)
            )
    elif isinstance(value, list | tuple):
        for item in value:
            yield from secrets_in(item, is_inside_secret=is_inside_secret)
    elif is_inside_secret:
        yield str(value)
    elif isinstance(value, str):
        for user_info in _USER_INFO.findall(value):
            # A password with a slash or a hash in it is quoted in pieces by URL parsers.
            password = user_info[:-1].split(":", 1)[-1]
            yield from (password, *re.split(r"[/#?@]", password))
        yield from (found for key, found in _QUERY_FIELD.findall(value) if is_secret(key, "text"))
