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

        is_wrapped = isinstance(data, Mapping) and "inputs" in data
        if self.agent.takes_masks and not is_wrapped:
            raise BadInput(
                'This agent needs masks. Pass {"inputs": observations, "action_masks": masks}.'
            )
        masks = data.get("action_masks") if self.agent.takes_masks else None
        if not has_memory(self.agent):
            inputs = data["inputs"] if self.agent.takes_masks else data
            return answer(self.agent, inputs, action_masks=masks).actions
        if not is_wrapped:
            raise BadInput(
                'This agent remembers earlier steps. Pass {"inputs": observations}, and from the '
                'second step on also the "state" that the last call returned.'
            )
        actions, state = answer(
            self.agent, data["inputs"], data.get("state"), data.get("episode_start"), None, masks
        )
        return {"predictions": actions.tolist(), "state": state}


def _load_pyfunc(path: str, model_config: Mapping[str, Any] | None = None) -> _Model:
    check_model(Path(path))
    options = {k: v for k, v in (model_config or {}).items() if k in declared(LoadOptions)}
    return _Model(load(Path(path), **options))
