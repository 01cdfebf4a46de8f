"""Classes that a zip holds by value, because they were defined in a script or a notebook.

An agent has no pickle in it. So under --allow-pickle they go into a small Python config in the
workspace, and the spec names them there. The gate asks for --allow-pickle at every load.
"""

from __future__ import annotations

import hashlib
import platform
from dataclasses import dataclass, field
from typing import Any

from zoo.agent import atomic
from zoo.agent.foreign.hyperparams import Unreadable, name_of
from zoo.agent.foreign.saved_model import SavedModel
from zoo.agent.gate import PICKLES
from zoo.spec.names import IN_CONFIG
from zoo.spec.plain import Location
from zoo.spec.workspace import Workspace

_ATTRIBUTES = ("policy_class", "policy_kwargs")
_CONFIG = '''\
"""Written by `zoo import --allow-pickle`. Running this opens pickles, which can run any code."""

import pickle
import sys

if sys.version_info[:2] != {minor}:
    raise RuntimeError("these pickles need Python {minor[0]}.{minor[1]}")
hyperparams = {{key: pickle.loads(content) for key, content in {pickles!r}.items()}}
'''


@dataclass
class PickledClasses:
    model: SavedModel
    values: dict[Location, Any] = field(default_factory=dict)
    """What only a pickle can make, by its place in the model."""

    @property
    def places(self) -> list[str]:
        return [".".join(map(str, where)) for where in self.values]

    def name(self, value: Any, where: Location) -> str:
        try:
            return name_of(value, where)
        except Unreadable:
            self.values[where] = value
            return IN_CONFIG.join([self._config()[0], *map(str, where)])

    def keep_in(self, workspace: Workspace) -> str:
        name, text = self._config()
        (workspace.root / name).parent.mkdir(parents=True, exist_ok=True)
        atomic.write_bytes(workspace.root / name, text)
        return name

    def _config(self) -> tuple[str, bytes]:
        pickles = {key: content for key in _ATTRIBUTES if (content := self.model.pickled(key))}
        minor = tuple(map(int, platform.python_version_tuple()[:2]))
        text = _CONFIG.format(minor=minor, pickles=pickles).encode()
        return f"{PICKLES}/{hashlib.sha256(text).hexdigest()[:32]}.py", text
