"""What `mlflow.pyfunc.load_model` imports for one of our models. Stored models name this module."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zoo.api.load import load
from zoo.errors import BadInput
from zoo.registry.mlflow_format import check_model
from zoo.spec.options.declaration import declared
from zoo.spec.options.loading import LoadOptions

if TYPE_CHECKING:
    from zoo.engine.inference.agent import Agent


class _Model:
    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    def get_raw_model(self) -> Agent:
        return self.agent

    def predict(self, data: Any, params: Mapping[str, Any] | None = None) -> Any:
        from zoo.engine.inference.requests import answer, has_memory

        if not has_memory(self.agent):
            return answer(self.agent, data).actions
        if not isinstance(data, Mapping) or "inputs" not in data:
            raise BadInput(
                'This agent remembers earlier steps. Pass {"inputs": observations}, and from the '
                'second step on also the "state" that the last call returned.'
            )
        actions, state = answer(
            self.agent, data["inputs"], data.get("state"), data.get("episode_start")
        )
        return {"predictions": actions.tolist(), "state": state}


def _load_pyfunc(path: str, model_config: Mapping[str, Any] | None = None) -> _Model:
    check_model(Path(path))
    options = {k: v for k, v in (model_config or {}).items() if k in declared(LoadOptions)}
    return _Model(load(Path(path), **options))
