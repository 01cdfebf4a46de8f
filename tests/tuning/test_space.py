from pathlib import Path

import optuna
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.errors import BadInput
from zoo.spec.algorithms import ALGORITHMS
from zoo.spec.config import find_entry
from zoo.spec.plain import to_plain
from zoo.spec.resolve import TrainRequest, resolve
from zoo.tuning import sampling
from zoo.tuning.configs import write_config
from zoo.tuning.dimensions import Range
from zoo.tuning.settings import Record, Settings
from zoo.tuning.space import (
    build_space,
    nearest_params,
    overlaid,
    read_changes,
    sampled_values,
    with_values,
)

NUMBERS = st.integers(-2, 2**11) | st.floats()
ENTRIES = st.fixed_dictionaries(
    {"low": NUMBERS, "high": NUMBERS},
    optional={"scale": st.sampled_from(["log", "near_one", "powers_of_two", "steep"])},
) | st.fixed_dictionaries({"choices": st.lists(NUMBERS | st.text(max_size=2), max_size=3)})


def study_of(algo="ppo", env="Pendulum-v1", space=None, **fixed):
    request = TrainRequest(algo=algo, env=env, seed=0, hyperparams=to_plain(fixed))
    values = find_entry(algo, env, None, None).values | request.hyperparams
    built = build_space(request, values, *read_changes(algo, space))
    more = {"eval_freq": 1000, "eval_episodes": 1, "n_startup_trials": 3}
    return request, Settings(algo=algo, env=env, values=values, space=built, **more)


def draws(study, count):
    """The values of as many trials, whose score rises with the first parameter."""
    first = nearest_params(study.space, study.values)
    trials = [optuna.trial.create_trial(value=0.0)]
    trials[0].number = 0
    for number in range(1, count + 1):
        params = sampling.next_params(study, trials, first)
        space = sampling.distributions(study)
        trials.append(optuna.trial.create_trial(value=number, params=params, distributions=space))
        trials[-1].number = number
        yield sampled_values(study.space, study.values, params)


@pytest.mark.parametrize(
    ("algo", "env"), [*((algo, "Pendulum-v1") for algo in ALGORITHMS), ("tqc", "FetchPush-v1")]
)
def test_each_space_gives_values_that_a_config_file_carries_unchanged(algo, env):
    request, study = study_of(algo, env)
    *_, sampled = drawn = list(draws(study, 3))
    assert len({str(values) for values in drawn}) == 3 and len(sampled) >= 4
    values = overlaid(study.values, sampled)
    write_config(Path("best.yml"), Record(id="", started=0, settings=study), values, "A\ntitle")
    read = resolve(TrainRequest(algo=algo, env=env, seed=0, conf_file="best.yml"), None)[0]
    trained = resolve(with_values(request, values), None)[0]
    assert {
        name for name in read.__struct_fields__ if getattr(read, name) != getattr(trained, name)
    } == {"config"}
    assert ("replay_buffer_kwargs.n_sampled_goal" in sampled) == env.startswith("Fetch")


def test_a_config_keeps_tuples_text_and_infinity_and_masks_credentials(caplog):
    kwargs = {"size": (2, 3), "limit": float("inf")}
    wrapper = [{"gymnasium.wrappers.TimeLimit": {"name": "1e3"}}]
    _, study = study_of(env_kwargs=kwargs, env_wrapper=wrapper)
    values = study.values | {
        "policy_kwargs": {"token": "hunter22"},
        "clip_range": {"$object": "a.b"},
    }
    write_config(Path("best.yml"), Record(id="", started=0, settings=study), values, "")
    read = resolve(TrainRequest(algo="ppo", env=study.env, seed=0, conf_file="best.yml"), None)[0]
    assert (read.env_kwargs, read.env_wrappers[0].kwargs) == (to_plain(kwargs), {"name": "1e3"})
    assert read.hyperparams["policy_kwargs"] == {"token": "***"}
    assert "token holds a credential" in caplog.text and "clip_range holds" in caplog.text


def test_a_user_overrides_pins_and_removes_keys():
    Path("space.yml").write_text(
        "learning_rate: {low: 1e-4, high: 1e-3}\nbuffer_size: {low: 1e3, high: 1e4}\n"
        "tau: {low: 0, high: 1}\ngamma: 0.5\nbatch_size:\nnormalize: {choices: [true]}\n",
        encoding="utf-16",
    )
    _, study = study_of("sac", space="space.yml", train_freq=4, policy_kwargs={"net_arch": [8]})
    for sampled in draws(study, 4):
        assert 1e-4 <= sampled.pop("learning_rate") <= 1e-3 and 0 < sampled.pop("tau") < 1
        assert type(sampled.pop("buffer_size")) is int
        assert sampled == {"gamma": 0.5, "gradient_steps": 4, "normalize": True}


def test_a_dotted_key_keeps_the_rest_of_its_mapping():
    values = {"policy_kwargs": "dict(log_std_init=-2, net_arch=[1])"}
    assert overlaid(values, {"policy_kwargs.net_arch": [2]}) == {
        "policy_kwargs": {"log_std_init": -2, "net_arch": [2]}
    }


def test_the_sampler_is_told_where_the_config_lies():
    _, study = study_of(
        space={
            "defaults": False,
            "n_steps": {"low": 8, "high": 64, "scale": "powers_of_two"},
            "learning_rate": {"low": 0, "high": 1},
        }
    )
    assert nearest_params(study.space, study.values) == {"n_steps_pow": 6, "learning_rate": 0.001}


@pytest.mark.parametrize(
    ("space", "complaint"),
    [
        ({"learning_rat": 1}, "Did you mean learning_rate"),
        ({"n_timesteps": {"low": 1, "high": 2}}, "cannot have the key"),
        ({"gamma": {"min": 0.1, "max": 0.2}}, "no option 'min'"),
        ({"gamma": {"low": 0.1}}, "missing required field `high`"),
        ({"gamma": {"low": -1, "high": 1}}, "from 0 to 1"),
        ({"gamma": {"low": 0.9, "high": 0.1}}, "low not above high"),
        ({"ent_coef": {"low": 0, "high": 1, "scale": "log"}}, "above 0"),
        ({"n_steps": {"low": 3, "high": 8, "scale": "powers_of_two"}}, "powers of two"),
        ({"n_epochs": [1, 5]}, r"\{choices: \[...\]\}"),
        ({"n_epochs": {"choices": list(range(1, 999))}}, "limit of 100 choices"),
        ({"n_epochs": {"low": 0, "high": 1, "share_of": "nothing"}}, "share of nothing"),
    ],
)
def test_a_wrong_space_is_explained(space, complaint):
    with pytest.raises(BadInput, match=complaint):
        study_of(space=space)


@settings(max_examples=100)
@given(st.sampled_from(["gamma", "n_steps", "env_kwargs.g"]), ENTRIES, NUMBERS)
def test_any_entry_is_refused_or_stays_within_its_bounds(key, entry, start):
    try:
        part = read_changes("ppo", {key: entry})[0][key]
    except BadInput:
        return
    parameter = part.nearest(to_plain(start))
    optuna.trial.create_trial(
        value=0, params={key: parameter}, distributions={key: part.distribution()}
    )
    value = part.value(parameter)
    assert part.low <= value <= part.high if isinstance(part, Range) else value in part.choices
