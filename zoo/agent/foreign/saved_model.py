"""The contents of one SB3 zip: attributes, weights, algorithm and policy."""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from zoo.agent.foreign.archives import MAX_TEXT_BYTES, Archive
from zoo.agent.foreign.arrays import read_tensors
from zoo.agent.foreign.pickles import Name, describe_pickle
from zoo.errors import BadInput
from zoo.spec.algorithms import ALGORITHMS, LEGACY_HER, Algorithm, algorithm

_SERIALIZED = ":serialized:"
_LIBRARIES = ("stable_baselines3.", "sb3_contrib.")


@dataclass(frozen=True)
class SavedModel:
    path: Path
    archive: Archive
    data: dict[str, Any]
    weights: dict[str, np.ndarray]

    @classmethod
    def read(cls, path: Path, archive: Archive) -> SavedModel:
        data = json.loads(archive.read("data", MAX_TEXT_BYTES))
        if not isinstance(data, dict):
            raise ValueError("its data is not a mapping")
        return cls(path, archive, data, read_tensors(archive.read("policy.pth")))

    def get(self, key: str) -> Any:
        """An attribute of the model, or None. A pickled one is described, not unpickled."""
        pickled = self.pickled(key)
        return self.data.get(key) if pickled is None else describe_pickle(pickled)

    def pickled(self, key: str) -> bytes | None:
        value = self.data.get(key)
        is_pickled = isinstance(value, dict) and _SERIALIZED in value
        return base64.b64decode(self.data[key][_SERIALIZED]) if is_pickled else None

    def count(self, key: str, least: int, most: int = 2**62) -> int | None:
        value = self.data.get(key)
        return int(value) if isinstance(value, int | float) and least <= value <= most else None

    def tensors(self, *names: str) -> dict[str, np.ndarray]:
        """The tensors in the first of these files that the zip contains."""
        present = [name for name in names if name in self.archive.members]
        return read_tensors(self.archive.read(present[0])) if present else {}

    def algo(self, expected: str | None) -> str:
        """The algorithm that saved this zip. `expected` comes from --algo or a folder name."""
        found = max(filter(self._could_be, ALGORITHMS.values()), key=_specificity, default=None)
        if found is None:
            raise BadInput(f"{self.path} was saved by an algorithm that sb3-zoo does not support.")
        if expected is None or expected == LEGACY_HER:
            return found.name
        claimed = algorithm(expected)
        if _marks(claimed) != _marks(found):
            raise BadInput(
                f"{self.path} is a {found.name} agent, not {expected}. Pass --algo {found.name}."
            )
        return expected

    def _could_be(self, record: Algorithm) -> bool:
        attributes = set(record.zip_attributes.split())
        has_lstm = any(key.startswith("lstm_actor.") for key in self.weights)
        return (
            bool(attributes)
            and attributes <= self.data.keys()
            and all((self.data.get(key) or 0) == value for key, value in record.zip_values)
            and (has_lstm or not record.recurrent)
            and (not record.zip_module or self._names_class_in(record.zip_module))
        )

    def _names_class_in(self, package: str) -> bool:
        classes = (self.get(key) for key in ("policy_class", "rollout_buffer_class"))
        return any(isinstance(it, Name) and it.module.startswith(f"{package}.") for it in classes)

    def policy(self, algo: str) -> Any:
        """An alias such as MlpPolicy for the libraries' own, otherwise the class as described."""
        policy = self.get("policy_class")
        if not (isinstance(policy, Name) and policy.module.startswith(_LIBRARIES)):
            return policy
        kind = next((k for k in ("MultiInput", "Cnn", "Linear") if k in policy.name), "Mlp")
        return f"{kind}{'Lstm' if algorithm(algo).recurrent else ''}Policy"


def _marks(record: Algorithm) -> tuple[str, bool, str]:
    return record.zip_attributes, record.recurrent, record.zip_module


def _specificity(record: Algorithm) -> int:
    marks = len(record.zip_values) + record.recurrent + bool(record.zip_module)
    return len(record.zip_attributes.split()) + marks
