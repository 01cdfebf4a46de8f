import io
import json
import pickle
import pickletools
import re
import sys
import zipfile
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch

import zoo
from tests.support.agents import command
from tests.support.foreign import (
    LSTM,
    TD3,
    Touch,
    assert_acts_as_recorded,
    change_zip,
    members_of,
    unpacked,
)
from zoo.agent.foreign import archives

ENV = "PendulumNoVel-v1"
ZIP, STATISTICS, CONFIG = f"{ENV}.zip", f"{ENV}/vecnormalize.pkl", f"{ENV}/config.yml"
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + 64 * b"0" + b"\nsize 99\n"
OTHER_PYTHON = {"system_info.txt": "- Python: 3.8.10\n- Cloudpickle: 2.2.1\n"}


def add_setting(path, key, value):
    path.write_text(f"{path.read_text()}  - - {key}\n    - {value}\n")


def test_side_effects_in_every_kind_of_file_do_not_happen():
    run = unpacked() / LSTM
    weights = torch.load(io.BytesIO(members_of(run / ZIP)["policy.pth"]))
    torch.save(weights | {"effect": Touch()}, file := io.BytesIO())
    change_zip(
        run / ZIP,
        {"policy.pth": file.getvalue()},
        lr_schedule=Touch(),
        _last_obs=Touch(),
        x=Touch(),
    )
    effect = pickletools.optimize(pickle.dumps(Touch(), 3)).removesuffix(pickle.STOP) + pickle.POP
    (run / STATISTICS).write_bytes(effect + (run / STATISTICS).read_bytes())
    for name in (CONFIG, f"{ENV}/args.yml"):
        add_setting(run / name, "gamma", "!!python/object/apply:builtins.open [ran, w]")
    np.savez(run / "evaluations.npz", results=np.array([Touch()]))

    (agent,) = zoo.import_agents(run).agents
    assert_acts_as_recorded(zoo.load(agent), run)
    assert zoo.evaluate(run, episodes=1).digest == zoo.load(run, allow_pickle=True).digest
    assert not Path("ran").exists()
    pickle.loads((run / STATISTICS).read_bytes())  # as SB3 would
    assert Path("ran").exists()


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("policy_kwargs", "dict(x=open('ran','w'))"),
        ("normalize", "open('ran','w')"),
        ("replay_buffer_kwargs", "__import__('pathlib').Path('ran').touch()"),
        ("env_wrapper", "!!python/object/apply:builtins.open [ran, w]"),
    ],
)
def test_config_text_that_rl_zoo_would_run_is_refused_by_its_key(capfd, key, value):
    run = unpacked() / LSTM
    add_setting(run / CONFIG, key, value)
    for verb in ("import", "eval"):
        code, _, errors = command(capfd, verb, run)
        assert code == 3 and re.search(f"config.yml is refused. {key}", errors)
    assert not Path("ran").exists() and not Path("runs").exists()


def test_a_strangers_names_need_trust_before_they_are_imported():
    run = unpacked() / TD3
    Path("stranger.py").write_text("open('ran', 'w')")
    add_setting(run / "Pendulum-v1/config.yml", "env_wrapper", "stranger.Wrapper")
    add_setting(run / "Pendulum-v1/args.yml", "gym_packages", "[stranger, pybullet_envs]")
    with pytest.raises(zoo.GateRefused, match=r"\n  stranger\n  stranger\.Wrapper\nIf"):
        zoo.import_agents(run)
    assert not Path("ran").exists()


def test_a_lambda_schedule_of_another_python_is_not_run_and_is_named(caplog):
    folder = unpacked("sb3-1") / "shared"
    schedule = cloudpickle.dumps(lambda left: Path("ran").touch() or left)
    change_zip(folder / "model.zip", OTHER_PYTHON, learning_rate=schedule, lr_schedule=schedule)
    agent = zoo.load(
        folder / "model.zip", env="Pendulum-v1", vecnormalize=folder / "statistics.pkl"
    )
    assert_acts_as_recorded(agent, folder)
    assert "The learning_rate schedule is a Python function, which is not run" in caplog.text
    assert "python: saved 3.8.10" in caplog.text and not Path("ran").exists()
    assert "learning_rate" not in agent.spec.hyperparams
    assert agent.spec.hyperparams["clip_range"] == 0.3  # SB3's own closure is read as data


def notebook_model():
    """Its activation exists only in its pickle, and makes a file when it is used."""

    class Loud(torch.nn.Tanh):
        def __init__(self):
            super().__init__()
            Path("ran").touch()

    model = sb3.PPO("MlpPolicy", "Pendulum-v1", policy_kwargs={"activation_fn": Loud}, seed=0)
    model.save("model.zip")
    Path("ran").unlink()
    return model


def test_pickled_classes_open_only_under_allow_pickle_at_every_load(capfd):
    model, words = notebook_model(), ["import", "model.zip", "--env", "Pendulum-v1", "--json"]
    code, _, errors = command(capfd, *words)
    assert code == 3 and "policy_kwargs.activation_fn as pickled code" in errors
    assert not Path("ran").exists()
    (agent,) = json.loads(command(capfd, *words, "--allow-pickle")[1])["agents"]
    Path("ran").unlink()
    with pytest.raises(zoo.GateRefused, match="--allow-pickle"):
        zoo.load(agent)
    assert not Path("ran").exists()
    observation = np.array([0.6, 0.8, 2], np.float32)
    action, _ = zoo.load(agent, allow_pickle=True).predict(observation)
    np.testing.assert_allclose(action, model.predict(observation, deterministic=True)[0], 1e-5)


@pytest.mark.parametrize(
    "recorded", [OTHER_PYTHON["system_info.txt"], f"- Python: {sys.version.split()[0]}\n", None]
)
def test_allow_pickle_checks_the_versions_first(recorded):
    notebook_model()
    change_zip("model.zip", {"system_info.txt": recorded})
    with pytest.raises(zoo.GateRefused, match="its pickles need the"):
        zoo.import_agents("model.zip", env="Pendulum-v1", allow_pickle=True)
    assert not Path("ran").exists() and not Path(".zoo/pickles").exists()


def test_a_pickled_class_can_be_replaced_by_a_name_without_any_pickle():
    notebook_model()
    named = {"policy_kwargs": "dict(activation_fn=nn.Tanh)"}
    (agent,) = zoo.import_agents("model.zip", env="Pendulum-v1", hyperparams=named).agents
    assert zoo.load(agent).model.policy.activation_fn is torch.nn.Tanh
    assert not Path("ran").exists()


def cut(path):
    path.write_bytes(path.read_bytes()[:-200])


def pad(path):
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("padding", bytes(65 * 2**20))


def flip(path):
    content = bytearray(path.read_bytes())
    content[100] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        (ZIP, cut, "is truncated"),
        (ZIP, flip, "damaged"),
        (ZIP, lambda path: path.write_bytes(b""), "is truncated"),
        (ZIP, lambda path: path.write_bytes(LFS), "Git LFS pointer.*git lfs pull"),
        (ZIP, pad, "too large: 'padding' unpacks to 68,157,440 bytes"),
        (ZIP, lambda path: change_zip(path, {"policy.pth": None}), "has no policy.pth"),
        (ZIP, lambda path: change_zip(path, {"parameter_list": "[]"}), "Stable Baselines 2"),
        (ZIP, lambda path: change_zip(path, {"data": "[" * 10**5}), "not laid out as SB3"),
        (ZIP, lambda path: change_zip(path, action_space=Touch()), "a space that"),
        (ZIP, lambda path: change_zip(path, policy_kwargs={"net_arch": [10**9]}), "wider than"),
        (ZIP, lambda path: change_zip(path, policy_kwargs={"net_arch": [4]}), "cannot be rebuilt"),
        (ZIP, lambda path: [z.unlink() for z in path.parent.glob("*.zip")], "holds no model zip"),
        (STATISTICS, Path.unlink, r"statistics \(vecnormalize.pkl\) are missing"),
        (STATISTICS, cut, "vecnormalize.pkl: a pickle in it is damaged"),
        (STATISTICS, lambda path: path.write_bytes(LFS), "vecnormalize.pkl is a Git LFS pointer"),
        (STATISTICS, lambda path: path.write_bytes(pickle.dumps([1])), "holds no VecNormalize"),
        (CONFIG, lambda path: path.write_text("- a list"), "not a mapping"),
    ],
)
def test_a_broken_run_is_explained_and_leaves_nothing(capfd, name, damage, message):
    run = unpacked() / LSTM
    damage(run / name)
    code, _, errors = command(capfd, "import", run, "-o", "out")
    assert code == 2 and re.match(f"zoo: .*{message}", errors.splitlines()[-1]), errors
    assert not Path("out").exists()


def test_an_archive_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 1000)
    with pytest.raises(zoo.BadInput, match="too large: the limit is"):
        zoo.import_agents(unpacked() / TD3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("logs/td3/model.zip --env Mine-v0 --gym-packages lab --trust lab", "no module lab"),
        ("logs/td3/model.zip --env Pendulum-v1 --env-kwargs x:1", "Check --env-kwargs"),
        ("logs/td3/model.zip --env Pendulum-v1 --algo sac", "is a td3 agent"),
        ("logs/td3/model.zip --env ../Pendulum-v1", "is not an env id"),
        ("logs/td3/model.zip --env CartPole-v1", "The actions of .* Check --env"),
        ("logs/td3/model.zip --env MountainCarContinuous-v0", r"observations of .* Box\(3,\)"),
        ("logs/td3/model.zip -params frame_stak:4", "Did you mean frame_stack"),
        ("logs/shared/model.zip --env Pendulum-v1", "statistics .* are missing"),
        ("logs/shared/model.zip --env Pendulum-v1 --vecnormalize no.pkl", "no file .*no.pkl"),
        ("logs --vecnormalize logs/shared/statistics.pkl", "goes with one agent"),
        ("logs --dvc", "`zoo init`"),
        ("no.zip", "There is no file"),
        ("nowhere", "There is no file or folder"),
        ("logs/td3/recorded.npz", "holds no RL Zoo run"),
    ],
)
def test_wrong_flags_are_explained(capfd, words, message):
    unpacked("sb3-1")
    code, _, errors = command(capfd, "import", *words.split())
    assert code == 2 and re.match(f"zoo: .*{message}", errors.splitlines()[-1]), errors
    assert not Path("runs").exists()


def test_a_broken_checkpoint_or_log_costs_only_itself(caplog):
    run = unpacked() / LSTM
    cut(run / "rl_model_16_steps.zip")
    (run / "evaluations.npz").write_bytes(LFS)
    (agent,) = zoo.import_agents(run).agents
    assert [path.name for path in (agent.parent / "checkpoints").iterdir()] == ["32"]
    assert caplog.text.count("It is left out.") == 2


def test_files_that_were_packed_or_saved_again_read_like_clean_ones():
    run = unpacked() / LSTM
    members, clean = members_of(run / ZIP), zoo.load(run)
    with zipfile.ZipFile(run / ZIP, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(f"model/{name}", content)
        archive.writestr("__MACOSX/model/._data", b"")
    (run / CONFIG).write_text((run / CONFIG).read_text(), "utf-16", newline="\r\n")
    again = zoo.load(run)
    assert (again.digest, again.spec) == (clean.digest, clean.spec)
