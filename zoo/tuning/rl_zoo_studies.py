"""The parameters in a study of RL Baselines3 Zoo 2.9.2, as the config values they stand for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from zoo.errors import BadInput
from zoo.spec.algorithms import algorithm
from zoo.spec.config import find_entry
from zoo.spec.families import family_of_id
from zoo.spec.hyperparams import check_hyperparams
from zoo.spec.resolve import TrainRequest, resolve
from zoo.tuning.settings import Record, Settings
from zoo.tuning.space import overlaid

_NAMED: dict[str, dict[str, Any]] = {
    "net_arch": {
        **{"tiny": [64], "small": [64, 64], "medium": [256, 256], "big": [400, 300]},
        **{"large": [256] * 3, "verybig": [512] * 3},
    },
    "activation_fn": {
        "tanh": "nn.Tanh",
        "relu": "nn.ReLU",
        "elu": "nn.ELU",
        "leaky_relu": "nn.LeakyReLU",
    },
}
_INSIDE = dict.fromkeys(("net_arch", "activation_fn", "n_quantiles"), "policy_kwargs.")
_INSIDE |= dict.fromkeys(("n_sampled_goal", "goal_selection_strategy"), "replay_buffer_kwargs.")


def config_values(algo: str, params: Mapping[str, Any]) -> dict[str, Any]:
    """By dotted keys, as a search space has them."""
    values: dict[str, Any] = {}
    try:
        for name, value in params.items():
            if name.startswith("one_minus_"):
                values[name.removeprefix("one_minus_")] = 1 - value
            elif name.endswith("_pow"):
                values[name.removesuffix("_pow")] = 2 ** min(value, 62)
            else:
                values[_INSIDE.get(name, "") + name] = (
                    _NAMED[name][value] if name in _NAMED else value
                )
        if "train_freq" in values and algorithm(algo).off_policy:
            steps = values["train_freq"] // values.pop("subsample_steps", 1)
            values.setdefault("gradient_steps", max(steps, 1))
        if "top_frac_size" in values:
            values["n_top"] = max(int(values.pop("top_frac_size") * values["n_delta"]), 1)
        check_hyperparams(algo, overlaid({}, values))
    except (BadInput, LookupError, TypeError, ArithmeticError) as error:
        raise BadInput(
            f"The study's parameters are not RL Zoo's for {algo} ({str(error).rstrip('.')}). "
            "Check --algo; `zoo tune --report` without it lists them as they are."
        ) from None
    return values


def record_for(request: TrainRequest) -> Record:
    """RL Zoo stores only what it sampled, so the rest comes from the config that the user names."""
    family = family_of_id(request.env)
    values = find_entry(request.algo, request.env, request.conf_file, family).values
    if not algorithm(request.algo).gradient_free:  # its trials replace these whole
        values.pop("policy_kwargs", None)
    values |= request.hyperparams | {"n_timesteps": resolve(request, family)[0].n_timesteps}
    if request.env_kwargs is not None:
        values["env_kwargs"] = request.env_kwargs
    settings = Settings(
        algo=request.algo,
        env=request.env,
        gym_packages=request.gym_packages,
        values=values,
        space={},
        n_seeds=0,
        eval_freq=1,
        eval_episodes=1,
    )
    return Record(id="", started=0, settings=settings)
