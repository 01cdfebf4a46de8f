"""Finds an env id in the name of a file or folder, such as ppo_CartPole-v1_100k.zip."""

from __future__ import annotations

import functools
import os
import re
from pathlib import Path
from typing import NamedTuple

from zoo.spec.algorithms import ALGORITHMS, LEGACY_HER
from zoo.spec.config import catalogue_envs
from zoo.spec.env_ids import without_version
from zoo.spec.families import family_of_id

MAX_FOLDERS_ABOVE = 3

_VERSION = re.compile(r"([-_ .]?)[vV](\d{1,2})(?!\d)")
_WORD_START = re.compile(r"(?<![^\W_])[^\W_]")
_TOY_TEXT = ("Blackjack", "CliffWalking", "FrozenLake", "FrozenLake8x8", "Taxi")
_FILE_WORDS = ("model", "agent", "policy", "best", "final", "last", "trained", "checkpoint", "run")


class NamedEnv(NamedTuple):
    env: str
    text: str
    """How the name spells it."""


def algorithm_names() -> dict[str, str]:
    """Each algorithm's name, by the lower-case words that people and SB3 call it."""
    names = {LEGACY_HER: LEGACY_HER}
    for name, record in ALGORITHMS.items():
        for alias in (record.dotted_name.rpartition(".")[2], record.title, name):
            names[alias.lower()] = name
    return names


def env_in_path(path: Path) -> NamedEnv | None:
    """From the name of `path`, or else from that of the nearest folder above it."""
    names = Path(os.path.abspath(path)).parts[::-1][: 1 + MAX_FOLDERS_ABOVE]  # noqa: PTH100
    return next(filter(None, map(env_in_name, names)), None)


def env_in_name(name: str) -> NamedEnv | None:
    """A known id in any case and with any separators, or an unknown one written as Name-vN."""
    versions = list(_VERSION.finditer(name))
    for find in (_known_env, _unknown_env):
        for version in versions:
            if found := find(name[: version.start()], version):
                return found
    return None


def _known_env(before: str, version: re.Match[str]) -> NamedEnv | None:
    # Only whole words count: MyCartPole-v1 is not CartPole-v1.
    starts = {word.start() for word in _WORD_START.finditer(before)}
    starts |= {
        start + len(alias)
        for start in starts
        for alias in algorithm_names()
        if before.lower().startswith(alias, start)
    }
    for text in (before[start:] for start in sorted(starts) if before[start:][:1].isalnum()):
        as_written = re.sub(r"(?i)^ALE[-_]", "ALE/", text)
        if known := _known_names().get(_letters(text)):
            return NamedEnv(f"{known}-v{version[2]}", text + version[0])
        if re.fullmatch(r"[A-Z][A-Za-z0-9/-]*", as_written):
            as_written = _without_leading_words(as_written)
            if family_of_id(env := f"{as_written}-v{version[2]}"):
                return NamedEnv(env, text[-len(as_written) :] + version[0])
    return None


def _unknown_env(before: str, version: re.Match[str]) -> NamedEnv | None:
    last_word = re.search(r"[A-Za-z0-9-]*$", before)
    text = _without_leading_words(last_word[0] if last_word else "")
    if not version[0].startswith("-v") or not text[:1].isalpha():
        return None
    return NamedEnv(text + version[0], text + version[0])


def _without_leading_words(text: str) -> str:
    words = "|".join(sorted([*algorithm_names(), *_FILE_WORDS], key=len, reverse=True))
    return re.sub(rf"(?i)^(({words}|\d+)(-|$))*", "", text)


@functools.cache
def _known_names() -> dict[str, str]:
    return {_letters(name): name for name in (*map(without_version, catalogue_envs()), *_TOY_TEXT)}


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()
