"""RL Zoo's own hyperparameter files as --conf-file."""

import importlib.util
from pathlib import Path

import msgspec
import pytest

from tests.support.agents import train
from zoo.spec.algorithms import ALGORITHMS
from zoo.spec.config import catalogue_entries
from zoo.spec.env_ids import why_gone
from zoo.spec.families import family_of_id
from zoo.spec.names import own_names
from zoo.spec.resolve import TrainRequest, resolve

RL_ZOO = importlib.util.find_spec("rl_zoo3")
FOR_KEY = {"atari": "PongNoFrameskip-v4", "default": "Pusher-v5"}
NEED_A_PRIVATE_WRAPPER = {("sac", "CarRacing"), ("tqc", "CarRacing")}


def spec_of(algo, env, conf_file=None):
    request = TrainRequest(algo=algo, env=env, seed=0, conf_file=conf_file)
    return msgspec.structs.replace(resolve(request, family_of_id(env))[0], config="")


@pytest.mark.skipif(RL_ZOO is None, reason="rl_zoo3 is not installed")
@pytest.mark.parametrize("algo", [name for name, it in ALGORITHMS.items() if it.in_rl_zoo])
def test_each_entry_gives_the_spec_that_the_catalogue_gives(algo):
    file = str(Path(RL_ZOO.origin).parent / "hyperparams" / f"{algo}.yml")
    for env in (FOR_KEY.get(entry.key, entry.key) for entry in catalogue_entries(algo)):
        if (algo, env.partition("-")[0]) in NEED_A_PRIVATE_WRAPPER:
            assert own_names(spec_of(algo, env, file)) == ["ae.wrapper.AutoencoderWrapper"]
        elif not why_gone(env):
            assert spec_of(algo, env, file) == spec_of(algo, env)


def test_the_forms_that_its_files_use_train():
    Path("ppo_lstm.yml").write_text(
        """
default: &defaults
  n_timesteps: !!float 1e6
  policy: 'MlpPolicy'
CarRacing-v3:
  <<: *defaults
  env_wrapper:
    - rl_zoo3.wrappers.FrameSkip:
        skip: 2
    - rl_zoo3.wrappers.YAMLCompatResizeObservation:
        shape: [8, 8]
    - gymnasium.wrappers.transform_observation.GrayscaleObservation:
        keep_dim: true
  policy_kwargs: "dict(activation_fn=nn.GELU,
                       lstm_hidden_size=4)"
  n_steps: 4
  batch_size: 4
  n_epochs: 1
"""
    )
    spec = spec_of("ppo_lstm", "CarRacing-v3", "ppo_lstm.yml")
    assert spec.policy == "MlpLstmPolicy" and own_names(spec) == []
    assert train("ppo_lstm", "CarRacing-v3", conf_file="ppo_lstm.yml", n_timesteps=4).timesteps == 4
