"""What a workspace calls its experiments and registered models."""

from __future__ import annotations

import getpass
import os
import re
from dataclasses import dataclass
from urllib.parse import unquote

from zoo.errors import BadInput
from zoo.spec.workspace import Workspace

MODEL_NAME = r"[\w.-]+"

_FIELD = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class Names:
    experiment_pattern: str
    model_pattern: str
    user: str

    @classmethod
    def of(cls, workspace: Workspace, uri: str) -> Names:
        settings = workspace.settings()
        experiment = settings.mlflow_experiment or "{env}"
        model = settings.mlflow_model or "{algo}-{env}"
        if not {*_FIELD.findall(experiment)} <= {"env", "user"}:
            raise BadInput(
                f"workspace.mlflow_experiment in params.yaml is {experiment!r}. It can hold "
                "{env} and {user}, as in team-a/{env}."
            )
        fields = {*_FIELD.findall(model)} - {"user"}
        if fields != {"algo", "env"} or not re.fullmatch(MODEL_NAME, _FIELD.sub("x", model)):
            raise BadInput(
                f"workspace.mlflow_model in params.yaml is {model!r}. It needs {{algo}} and "
                "{env}, and can hold {user}, letters, digits, dots, - and _."
            )
        return cls(experiment, model, _user(uri))

    def experiment(self, env: str) -> str:
        values = {"env": env, "user": self.user}
        filled = _FIELD.sub(lambda field: values[field[1]], self.experiment_pattern)
        return os.environ.get("MLFLOW_EXPERIMENT_NAME") or filled

    def model(self, agent: str) -> str:
        """For the agent `algo/env`. MLflow allows no slash."""
        algo, _, env = agent.partition("/")
        values = {"algo": algo, "env": env, "user": re.sub(r"[^\w-]", "-", self.user)}
        return _FIELD.sub(lambda field: values[field[1]], self.model_pattern)


def _user(uri: str) -> str:
    """The login at the tracker, or else at this machine. Alone in an address, it is a token."""
    in_address = re.match(r"https?://([^:/@]+):[^/@]+@", uri)
    if name := os.environ.get("MLFLOW_TRACKING_USERNAME") or (in_address and in_address[1]):
        return unquote(name)
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"
