"""How a run is named and described in MLflow."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec

from zoo.agent.labels import Labels
from zoo.agent.provenance import Provenance, Runtime
from zoo.agent.run_folder import RUN_NUMBER
from zoo.spec.evaluation import deciding_evaluation
from zoo.spec.masking import mask
from zoo.spec.run_spec import RunSpec

MAX_KEY_LENGTH = 250
MAX_VALUE_LENGTH = 6000
LABELS_TAG = "zoo.labels"
"""A hash, which tells whether the name, tags and note have been delivered."""

_MAX_LABELS_IN_NAME = 80
_TAG_PREFIX = "zoo.tag."


def run_name(spec: RunSpec, folder_name: str) -> str:
    """Such as `ppo-seed0-CartPole-v1 #3` for CartPole-v1_3: legends show only a name's start."""
    number = RUN_NUMBER.search(folder_name)
    return f"{spec.algo}-seed{spec.seed}-{spec.env}" + (f" #{number[1]}" if number else "")


def labelled_name(labels: Labels, name: str) -> str:
    start = f"{labels.name} {labels.variant_text}".strip()[:_MAX_LABELS_IN_NAME]
    return f"{start} {name}".strip()


def label_tags(labels: Labels) -> dict[str, str]:
    tags = {"zoo.name": labels.name, "zoo.note": labels.note, "zoo.variant": labels.variant_text}
    tags |= {valid_key(f"{_TAG_PREFIX}{tag}"): tag for tag in labels.tags}
    if any(tags.values()):
        tags[LABELS_TAG] = hashlib.sha256(msgspec.json.encode(labels)).hexdigest()[:12]
    return {key: value[:MAX_VALUE_LENGTH] for key, value in tags.items() if value}


def labels_in(tags: dict[str, str]) -> Labels:
    own = tuple(value for key, value in tags.items() if key.startswith(_TAG_PREFIX))
    return Labels(name=tags.get("zoo.name", ""), tags=own, note=tags.get("zoo.note", ""))


def group_name(spec: RunSpec, runtime: Runtime | None = None) -> str:
    """Shared by the runs that differ in nothing but their seed and how they were watched."""
    fields = mask(msgspec.to_builtins(spec))
    for name in ("seed", "reporting", "config", "env_asked"):
        del fields[name]
    content = json.dumps(fields | mask(deciding_evaluation(spec)), sort_keys=True).encode()
    code = f"-{runtime.code_group}" if runtime and runtime.code_group else ""
    return f"{spec.algo}-{hashlib.sha256(content).hexdigest()[:6]}{code}"


def source_tags(spec: RunSpec, runtime: Runtime) -> dict[str, str]:
    """The group can change while a run reads more files, so these are tags and not params."""
    tags = {"zoo.group": group_name(spec, runtime), "zoo.code": runtime.code_group}
    tags["mlflow.source.git.commit"] = runtime.workspace_commit or runtime.git_commit or ""
    if runtime.workspace_commit:
        tags["mlflow.source.git.dirty"] = json.dumps(runtime.workspace_dirty)
    return {key: value for key, value in tags.items() if value}


def params(spec: RunSpec, provenance: Provenance) -> dict[str, str]:
    """One entry for each leaf, so that the UI can sort, filter and plot by any of them."""
    fields = mask(msgspec.to_builtins(spec))
    del fields["format"]
    hyperparams = fields.pop("hyperparams")
    for name in ("env_wrappers", "vec_env_wrappers", "callbacks"):
        components = fields.pop(name)
        fields[name] = [component["name"] for component in components]
        for component in components:
            short_name = component["name"].rpartition(".")[2]
            fields[_unused(short_name, fields)] = component["kwargs"]
    fields["version"] = provenance.versions
    fields["runtime"] = mask(msgspec.to_builtins(provenance.runtime))
    for name in ("files", "code_group"):
        fields["runtime"].pop(name, None)
    entries: dict[str, str] = {}
    set_fields = {name: value for name, value in fields.items() if value not in (None, {}, [])}
    for key, value in (*_leaves(set_fields), *_leaves(hyperparams)):
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        entries[_unused(valid_key(key), entries)] = text[:MAX_VALUE_LENGTH]
    return entries


@lru_cache(maxsize=4096)
def valid_key(name: str) -> str:
    """`name` as MLflow accepts it: few punctuation marks, and nothing that a path would resolve."""
    name = re.sub(r"[^/\w.\- ]", "_", name[:MAX_KEY_LENGTH])
    parts = (re.sub(r"^\.\.+|^\.?$", "_", part) for part in name.split("/"))
    return "/".join(parts)[: MAX_KEY_LENGTH - 1].rstrip("/.") or "_"


def _leaves(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _unused(key: str, taken: dict[str, Any]) -> str:
    candidate, number = key, 1
    while candidate in taken:
        number += 1
        candidate = f"{key[: MAX_KEY_LENGTH - 10]}_{number}"
    return candidate
