"""Validates an algorithm's constructor arguments and converts them to a canonical form."""

from __future__ import annotations

import math
from typing import Any

from zoo.errors import BadInput, did_you_mean
from zoo.spec.algorithms import Algorithm, algorithm
from zoo.spec.arguments import Argument
from zoo.spec.names import canonical_name
from zoo.spec.plain import OBJECT, to_plain
from zoo.spec.values import parse_value

SCHEDULES = ("learning_rate", "clip_range", "clip_range_vf", "delta_std")
LINEAR = "lin_"
NOISE_TYPES = ("normal", "ornstein-uhlenbeck")
NOISE_KEYS = ("noise_type", "noise_std")
"""An algorithm that takes action_noise gets one that is built from these."""
ZOO_KEYS = (
    *("n_timesteps", "n_envs", "policy", "normalize", "frame_stack", "env_wrapper"),
    *("vec_env_wrapper", "callback", "env_kwargs", "monitor_kwargs"),
)

_INTEGER_MINIMUMS = {
    **dict.fromkeys(("learning_starts", "top_quantiles_to_drop_per_net", "n_critic_updates"), 0),
    **dict.fromkeys(("gradient_steps", "sde_sample_freq"), -1),
    **dict.fromkeys(("n_steps", "batch_size", "n_epochs", "buffer_size", "policy_delay"), 1),
    **dict.fromkeys(("n_delta", "n_top", "n_eval_episodes", "stats_window_size"), 1),
    **dict.fromkeys(("cg_max_steps", "line_search_max_iter", "sub_sampling_factor"), 1),
    "target_update_interval": 1,
}
_FRACTIONS = ("gamma", "gae_lambda", "tau", "exploration_initial_eps", "exploration_final_eps")
_BOOLEANS = (
    *("use_sde", "use_sde_at_warmup", "use_rms_prop", "normalize_advantage", "zero_policy"),
    "optimize_memory_usage",
)
# The settings of the libraries' own policies, buffers, optimisers and wrappers, by their type.
_NESTED_BOOLEANS = (
    *("ortho_init", "full_std", "use_expln", "squash_output", "share_features_extractor"),
    *("normalize_images", "shared_lstm", "enable_critic_lstm", "with_bias", "batch_norm"),
    *("copy_info_dict", "handle_timeout_termination", "amsgrad", "centered", "nesterov"),
    *("norm_obs", "norm_reward", "training", "terminal_on_life_loss"),
    *("keep_dim", "render_only", "test_mode"),
)
_NESTED_INTEGERS = (
    *("net_arch", "n_critics", "n_quantiles", "lstm_hidden_size", "n_lstm_layers", "n_stack"),
    *("n_sampled_goal", "skip", "horizon", "delay", "n_successes", "shape", "max_steps"),
    *("max_episode_steps", "frame_skip", "screen_size", "noop_max", "stack_size", "max_episodes"),
    *("max_no_improvement_evals", "min_evals", "bins"),
)
_NESTED_FLOATS = (
    *("log_std_init", "clip_mean", "eps", "alpha", "betas", "momentum", "weight_decay", "gamma"),
    *("clip_obs", "clip_reward", "epsilon", "noise_std", "smoothing_coef", "reward_offset"),
    *("reward_threshold", "limit"),
)
_MAY_BE_NONE = ("target_kl", "clip_range_vf", "n_top", "max_grad_norm", "noise_type", "noise_std")
_FLAGS = {"seed": "--seed", "device": "--device", "verbose": "--verbose", "tensorboard_log": "-tb"}


def check_hyperparams(algo: str | Algorithm, values: dict[str, Any]) -> dict[str, Any]:
    """Validate and convert plain data. Idempotent."""
    record = algorithm(algo)
    accepted = record.arguments
    for key in values.keys() - accepted:
        if key in _FLAGS:
            raise BadInput(f"{key} is not a config key. Use {_FLAGS[key]}.")
        hint = did_you_mean(key, [*accepted, *ZOO_KEYS])
        listing = f" It takes {', '.join(sorted(accepted))}."
        raise BadInput(f"{record.name} has no hyperparameter {key!r}.{hint or listing}")
    checked = {key: _check(record, key, value) for key, value in values.items()}
    if builds_noise(record) and checked.get("noise_type") and checked.get("noise_std") is None:
        raise BadInput("noise_type also needs noise_std, such as noise_std: 0.1.")
    return checked


def builds_noise(record: Algorithm) -> bool:
    """Whether NOISE_KEYS describe action_noise, and are not arguments of a user's class."""
    return record.declared.keys().isdisjoint(NOISE_KEYS)


def schedule_keys(record: Algorithm) -> list[str]:
    """The arguments for which lin_X means a schedule."""
    own = [key for key, argument in record.declared.items() if argument.kind == "schedule"]
    return [*(key for key in SCHEDULES if key not in record.declared), *own]


def dropped_quantiles_notice(record: Algorithm, values: dict[str, Any]) -> str | None:
    key, n_quantiles = (
        "top_quantiles_to_drop_per_net",
        (values.get("policy_kwargs") or {}).get("n_quantiles", 25),
    )
    if (
        key not in record.arguments
        or not isinstance(n_quantiles, int)
        or n_quantiles > values.get(key, 2)
    ):
        return None
    return (
        f"{key} is {values.get(key, 2)} and n_quantiles only {n_quantiles}, which leaves the "
        f"critics no proper target. Set {key} below n_quantiles."
    )


def integer(value: Any, key: str, least: int) -> int:
    value = parsed(value, key)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not int or not least <= value < 2**63:
        raise BadInput(f"{key} takes a whole number of at least {least}, and not {value!r}.")
    return value


def switch(value: Any, key: str) -> bool:
    value = parsed(value, key)
    value = {"yes": True, "on": True, "no": False, "off": False}.get(str(value).lower(), value)
    if value not in (True, False):
        raise BadInput(f"{key} takes true or false, and not {value!r}.")
    return bool(value)


def mapping(value: Any, key: str) -> dict[str, Any]:
    value = parsed(value, key)
    if value is None:
        return {}
    if not isinstance(value, dict) or not all(str(name).isidentifier() for name in value):
        raise BadInput(f"{key} takes a mapping, such as dict(name=value), and not {value!r}.")
    return value


def with_checked_types(settings: dict[str, Any], path: str) -> dict[str, Any]:
    """Libraries would treat "false" as true, and fail on "3" or on a layer of 64.0 units."""

    def convert(key: str, value: Any) -> Any:
        if value is not None and key in _NESTED_BOOLEANS:
            return switch(value, f"{path}.{key}")
        if key in (*_NESTED_INTEGERS, *_NESTED_FLOATS):
            return _numbers_in(value, f"{path}.{key}", whole=key in _NESTED_INTEGERS)
        return value

    return {key: convert(key, value) for key, value in settings.items()}


def _numbers_in(value: Any, key: str, *, whole: bool) -> Any:
    value = parsed(value, key)
    if isinstance(value, list):
        return [_numbers_in(item, key, whole=whole) for item in value]
    if isinstance(value, dict) and not value.keys() & {OBJECT, "$float"}:
        return {name: _numbers_in(item, key, whole=whole) for name, item in value.items()}
    return int(value) if whole and isinstance(value, float) and value.is_integer() else value


def parsed(value: Any, key: str) -> Any:
    """Parse a string as a literal. Other values are returned unchanged."""
    return to_plain(parse_value(value, key), (key,)) if isinstance(value, str) else value


def is_object(value: Any) -> bool:
    return isinstance(value, dict) and OBJECT in value


def as_list(value: Any) -> Any:
    return value["$tuple"] if isinstance(value, dict) and "$tuple" in value else value


def _check(record: Algorithm, key: str, value: Any) -> Any:
    if key in record.declared:
        return _check_declared(record.declared[key], key, value)
    value = parsed(value, key)
    if value is None and (key in _MAY_BE_NONE or key.endswith(("_kwargs", "_class"))):
        return None
    if key.endswith("_class") or key == "action_noise":
        return _object(value, key)
    if key.endswith("_kwargs"):
        return _with_class_names(with_checked_types(mapping(value, key), key), key)
    if key in _INTEGER_MINIMUMS:
        return integer(value, key, _INTEGER_MINIMUMS[key])
    if key in _BOOLEANS:
        return switch(value, key)
    if key in SCHEDULES:
        return _schedule(value, key)
    if key == "train_freq":
        return _train_freq(as_list(value))
    if key == "noise_type":
        return _noise_type(value)
    if key == "noise_std" and isinstance(value, list):
        return [_number(std, key) for std in value]
    if key in ("ent_coef", "target_entropy") and record.off_policy:
        prefix, _, start = str(value).partition("_")
        if prefix == "auto" and (not start or _number(parsed(start, key), key) > 0):
            return value
    if key in _FRACTIONS and not 0 <= _number(value, key) <= 1:
        raise BadInput(f"{key} takes a number from 0 to 1, and not {value!r}.")
    return value if value == {"$float": "inf"} else _number(value, key)


def _check_declared(argument: Argument, key: str, value: Any) -> Any:
    if argument.kind == "text" and isinstance(value, str):
        return value
    value = value if value in argument.choices else parsed(value, key)
    if value is None and argument.may_be_none:
        return None
    if argument.choices and value not in argument.choices:
        raise BadInput(f"{key} takes {' or '.join(map(str, argument.choices))}, and not {value!r}.")
    match argument.kind:
        case "text":
            raise BadInput(f"{key} takes text, and not {value!r}. Put quotes around it.")
        case "switch":
            return switch(value, key)
        case "schedule" if type(value) in (int, float):
            return _number(value, key)
        case "schedule":
            return _schedule(value, key)
        case "float" | "number" if value in ({"$float": "inf"}, {"$float": "-inf"}):
            return value
        case "float":
            return _number(value, key)
        case "number" | "integer":
            is_whole = _number(value, key).is_integer()
            if argument.kind == "integer" and not is_whole:
                raise BadInput(f"{key} takes a whole number, and not {value!r}.")
            return int(value) if is_whole else value
        case "object":
            return _object(value, key)
    return _with_class_names({key: value}, "hyperparams")[key]


def _number(value: Any, key: str) -> float:
    if type(value) not in (int, float) or not abs(value) < math.inf or abs(value) > 1e300:
        raise BadInput(f"{key} takes a number, such as 0.001 or 1e-3, and not {value!r}.")
    return float(value)


def _schedule(value: Any, key: str) -> Any:
    if is_object(value):
        return value
    is_linear = isinstance(value, str) and value.startswith(LINEAR)
    start = parsed(value.removeprefix(LINEAR), key) if is_linear else value
    if key == "clip_range_vf" and type(start) in (int, float) and start < 0:
        return None  # RL Zoo's way to turn value clipping off
    if type(start) not in (int, float) or start < 0:
        raise BadInput(
            f"{key} takes a number of at least 0, or {LINEAR}X to decay from X to 0, "
            f"and not {value!r}."
        )
    return f"{LINEAR}{_number(start, key)}" if is_linear else _number(start, key)


def _train_freq(value: Any) -> Any:
    match value:
        case [count, "step" | "episode" as unit]:
            return [integer(count, "train_freq", 1), unit]
        case list():
            raise BadInput(f"train_freq takes N, [N, step] or [N, episode], and not {value!r}.")
    return integer(value, "train_freq", 1)


def _noise_type(value: Any) -> str:
    for noise_type in NOISE_TYPES:
        if noise_type in str(value):
            return noise_type
    raise BadInput(f"noise_type takes {' or '.join(NOISE_TYPES)}, and not {value!r}.")


def _object(value: Any, key: str) -> dict[str, str]:
    return {OBJECT: canonical_name(value[OBJECT] if is_object(value) else value, key)}


def _with_class_names(values: dict[str, Any], path: str) -> dict[str, Any]:
    """SB3 ends the name of every argument that takes a class with _class or _fn."""

    def convert(key: str, value: Any) -> Any:
        if key.endswith(("_class", "_fn")) and value is not None:
            return _object(value, f"{path}.{key}")
        if key.endswith("_kwargs") and value is not None:
            inner = mapping(value, f"{path}.{key}")
            is_optimizer = key == "optimizer_kwargs"
            return _with_class_names(
                with_checked_types(inner, key) if is_optimizer else inner, f"{path}.{key}"
            )
        return value

    return {key: convert(key, value) for key, value in values.items()}
