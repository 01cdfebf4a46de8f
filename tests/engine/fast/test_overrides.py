"""What the user's code changes takes effect, or the run stops and names --engine sb3."""

from pathlib import Path

import pytest
import torch
from stable_baselines3 import PPO

import zoo
from tests.support.projects import VALUES, train, write_project

CALLBACK = """
import torch
from stable_baselines3.common.callbacks import BaseCallback

class Changes(BaseCallback):
    def _on_step(self):
        model, policy = self.model, self.model.policy
        if self.num_timesteps == 20:
            {}
        return True
"""


def train_with(line, **options):
    write_project(mine=CALLBACK.format(line))
    return train(hyperparams={"callback": "mine.Changes"}, **options)


@pytest.mark.parametrize(
    "line",
    [
        "policy.action_net.weight.register_hook(lambda gradient: -gradient)",
        "policy.action_net.register_forward_hook(lambda layer, x, y: 9 * y)",
        "policy.optimizer.param_groups[0]['weight_decay'] = 0.5",
        "policy.optimizer = torch.optim.SGD(policy.parameters(), 0.1)",
        "policy.value_net.requires_grad_(False)",
        "policy.mlp_extractor.policy_net[1] = torch.nn.ReLU()",
        "policy.predict_values = lambda observations: torch.zeros(1, 1)",
        "model.rollout_buffer.compute_returns_and_advantage = lambda **_: None",
    ],
)
def test_a_change_that_the_fast_engine_would_ignore_stops_the_run(line):
    with pytest.raises(zoo.BadInput, match="--engine sb3"):
        train_with(line)
    assert train_with(line, engine="sb3").digest != train_with("pass", engine="sb3").digest


@pytest.mark.parametrize(
    "line",
    [
        "model.ent_coef = 0.5",
        "model.lr_schedule = lambda progress: 0.1",
        "policy.action_net.bias.data.fill_(1)",
        "policy.optimizer.param_groups[0]['eps'] = 0.1",
        "model.train = lambda: None",
    ],
)
def test_a_change_that_it_uses_takes_effect(line):
    changed = train_with(line)
    assert zoo.inspect(changed.agent)["spec"]["engine"] == "fast"
    assert changed.digest != train_with("pass").digest


@pytest.mark.parametrize(
    "patch", ["PPO.train = lambda self: None", "F.mse_loss = F.smooth_l1_loss"]
)
def test_a_config_that_patches_a_library_trains_on_stock_sb3(patch):
    def undo():
        PPO.train, torch.nn.functional.mse_loss = originals

    originals = PPO.train, torch.nn.functional.mse_loss
    write_project()
    config = (
        "import torch.nn.functional as F\nfrom stable_baselines3 import PPO\n{}\nhyperparams = {}"
    )
    for name, line in (("plain", ""), ("patched", patch), ("forced", patch)):
        Path(f"{name}.py").write_text(config.format(line, {"Walk-v0": VALUES}))
    plain = train(conf_file="plain.py", engine="sb3")
    try:
        assert train(conf_file="patched.py").digest != plain.digest
        undo()
        with pytest.raises(zoo.BadInput, match="--engine sb3"):
            train(conf_file="forced.py", engine="fast")
    finally:
        undo()
