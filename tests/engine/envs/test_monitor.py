from pathlib import Path

import pytest
from stable_baselines3.common.monitor import load_results

import zoo
from tests.support import endless_envs
from tests.support.agents import train
from tests.support.specs import resolved

JOB = {"gym_packages": [endless_envs.__name__], "env_kwargs": {"length": 10}}


@pytest.mark.parametrize("vec_env", ["dummy", "subproc"])
def test_a_missing_keyword_lists_the_keys_that_exist(vec_env):
    params = {"monitor_kwargs": "dict(info_keywords=('tlit',))"}
    with pytest.raises(zoo.BadInput, match=r"'tlit'.* Did you mean tilt\? It has tilt, speed\."):
        train(env="Treadmill-v0", params=params, vec_env=vec_env, **JOB)


def test_a_vector_env_warns_about_a_missing_keyword_once(caplog):
    train(env="Treadmills-v0", params={"monitor_kwargs": {"info_keywords": "tlit"}}, **JOB)
    assert caplog.text.count("It has tilt, speed.") == 1


def test_keywords_given_as_a_set_are_logged():
    params = {"monitor_kwargs": {"info_keywords": {"tilt", "speed"}}}
    rows = load_results(train(env="Treadmill-v0", params=params, **JOB).run)
    assert rows[["speed", "tilt"]].drop_duplicates().values.tolist() == [[3, 0.5]]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("c.yml", "dict(info_keywords={'tilt', 'speed'})"),
        ("c.yml", "{info_keywords: {tilt, speed}}"),
        ("c.yml", "{info_keywords: !!set {tilt, speed}}"),
        ("c.yml", "{info_keywords: \"('speed', 'tilt')\"}"),
        ("c.py", "dict(info_keywords={'tilt', 'speed'})"),
    ],
)
def test_every_spelling_of_a_set_gives_one_spec(file, text):
    Path("c.yml").write_text(f"default:\n  n_timesteps: 1\n  monitor_kwargs: {text}")
    Path("c.py").write_text(
        f"hyperparams = dict(default=dict(n_timesteps=1, monitor_kwargs={text}))"
    )
    spec, _ = resolved("ppo", "CartPole-v1", conf_file=file)
    assert spec.monitor_kwargs == {"info_keywords": ["speed", "tilt"]}
