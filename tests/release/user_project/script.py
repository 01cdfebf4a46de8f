"""A user's script, written against release 1. It must print the same in every later release.

Each line is a JSON pair of a label and the fields that the script reads. Only add to it what
release 1 can run. The workspace that it leaves is what later releases must be able to open.
"""

import json
import os
import re
import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np

import zoo

NAME = "ppo/CartPole-v1"
PPO = {"n_envs": 2, "n_steps": 32, "batch_size": 32, "n_epochs": 2}
SAC = {"learning_starts": 60, "batch_size": 16, "train_freq": 4, "gradient_steps": 1}
STOPPABLE = {"callback": "lab.StopOnce", "normalize": True, "policy_kwargs": {"net_arch": [8]}}
STOPPED_JOBS = {
    "Corridor-v0": {
        "algo": "ppo",
        "engine": "fast",
        "gym_packages": ["lab"],
        "env_kwargs": {"length": 5},
        "hyperparams": PPO | STOPPABLE | {"learning_rate": "lin_0.01"},
    },
    "Pendulum-v1": {"algo": "sac", "engine": "sb3", "hyperparams": SAC | STOPPABLE},
}
STUDY = {
    "algo": "a2c",
    "env": "CartPole-v1",
    "n_timesteps": 80,
    "engine": "sb3",
    "hyperparams": {"n_envs": 1},
    "search_space": {"defaults": False, "learning_rate": {"low": 1e-4, "high": 0.1}},
    "sampler": "random",
    "n_evaluations": 1,
    "eval_episodes": 2,
    "n_final_seeds": 0,
    "plots": False,
}

RUN = "run agent digest timesteps exact mlflow_run_id"
SCORE = "mean_reward std_reward episodes success_rate rewards lengths seed env agent digest video"
PUBLISHED = "name version ref digest card is_new score.mean_reward score.episodes score.seed"
PROMOTED = "name version ref alias previous"
REPRODUCED = "reproduced digest recorded_digest first_difference equal_through differences"
MANIFEST = (
    "format digest kind timesteps exact files spaces spec.algo spec.env spec.seed spec.policy "
    "spec.hyperparams spec.n_envs spec.engine spec.config versions.torch runtime.kind"
)
SYNCED = "runs.run runs.mlflow_run_id runs.status models.name models.version failed"


def field(value, path):
    """A dotted attribute or key, of each item where it passes through a list."""
    if not path:
        return value
    if isinstance(value, list):
        return [field(item, path) for item in value]
    name, _, rest = path.partition(".")
    return field(value[name] if isinstance(value, dict) else getattr(value, name), rest)


def show(label, result, fields=""):
    shown = {path: field(result, path) for path in fields.split()} or result
    line = json.dumps([label, shown], default=str).replace(str(Path.cwd()), ".")
    print(re.sub(r"\b[0-9a-f]{32}\b", "RANDOM ID", line), flush=True)
    return result


def command(line, fields):
    """`python -m zoo LINE --json`, in this process so that torch loads only once."""
    sys.argv[1:] = [*line.split(), "--json"]
    with tempfile.TemporaryFile() as output:
        stdout = os.dup(1)
        os.dup2(output.fileno(), 1)
        try:
            runpy.run_module("zoo", run_name="__main__")
        except SystemExit as end:
            code = end.code
        sys.stdout.flush()
        os.dup2(stdout, 1)
        output.seek(0)
        show(f"zoo {line}", json.load(output) | {"$?": code}, f"$? {fields}")


def expect_error(label, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except zoo.ZooError as error:
        show(label, [type(error).__name__, error.exit_code])
    else:
        sys.exit(f"{label} raised nothing")


def train_and_score():
    job = {"n_timesteps": 256, "hyperparams": PPO, "eval_freq": 128, "eval_episodes": 2}
    first = show("train", zoo.train("ppo", "CartPole-v1", seed=0, save_freq=128, **job), RUN)
    flags = "-n 256 --eval-freq 128 -params n_envs:2 n_steps:32 batch_size:32 n_epochs:2"
    command(f"train --algo ppo --env CartPole-v1 --seed 1 {flags}", RUN)
    show("evaluate", zoo.evaluate(first.run, episodes=3, seed=7), SCORE)
    show("best", zoo.evaluate(first.run, episodes=2, which="best", deterministic=False), SCORE)
    command("eval --algo ppo --env CartPole-v1 --exp-id 1 --load-checkpoint 128 --n-envs 2", SCORE)
    show("inspect", zoo.inspect(first.agent), MANIFEST)
    command("inspect runs/ppo/CartPole-v1_2", MANIFEST)
    changes = zoo.diff(first.run, "runs/ppo/CartPole-v1_2")
    show("diff", [change for change in changes if change.key == "spec.seed"], "key a b")
    show("reproduce", zoo.reproduce(first.run), REPRODUCED)
    command("reproduce runs/ppo/CartPole-v1_2 --steps 64", REPRODUCED)

    agent = show("load", zoo.load(first.run, strict=True), "digest spec.algo action_space")
    observation, _ = agent.make_env().reset(seed=0)
    actions, state = agent.predict(np.outer([-50, -5, 5, 50], observation), deterministic=True)
    show("predict", [actions.tolist(), state])
    show("export", zoo.export(first.run, "sb3", "model.zip"), "format files digest")
    imported = zoo.import_agents("model.zip", "imported", env="CartPole-v1")
    show("import", imported, "agents failures")
    model = zoo.make_model("a2c", "CartPole-v1", seed=3, hyperparams={"gamma": 0.9})
    show("make_model", model, "model.gamma model.n_envs")


def stop_runs():
    for env, job in STOPPED_JOBS.items():
        options = job | {"env": env, "seed": 2, "n_timesteps": 256, "eval_freq": 64}
        show(f"unbroken {env}", zoo.train(**options, eval_episodes=1), RUN)
        Path("stop").touch()
        expect_error(f"stopped {env}", zoo.train, **options, eval_episodes=1)
    own = zoo.evaluate("runs/ppo/Corridor-v0_1", episodes=3, deterministic=False)
    show("evaluate own env", own, SCORE)


def publish():
    show("publish", zoo.publish("runs/ppo/CartPole-v1_1", episodes=3), PUBLISHED)
    show("promote", zoo.promote(f"{NAME}@1"), PROMOTED)
    command("publish runs/ppo/CartPole-v1_2 --episodes 3", PUBLISHED)
    command(f"promote {NAME}@2 --alias candidate", PROMOTED)
    zoo.push()
    show("champion", zoo.evaluate(f"{NAME}@champion", episodes=3), SCORE)
    agents = zoo.list_agents("ppo")
    show("agents", agents, "name version aliases digest score.mean_reward pulled loadable")


def compare():
    show("runs", zoo.list_runs(), "run state algo env seed step n_timesteps")
    show("catalogue", zoo.list_catalogue("tqc", "FetchPush"), "algo env runs_as tuned n_timesteps")
    command("list --runs --algo sac", "runs.run runs.state runs.step")
    job = {"n_timesteps": 40, "engine": "sb3", "hyperparams": {"n_envs": 1}, "mlflow": False}
    swept = zoo.sweep("a2c", "CartPole-v1", [0, 1], n_jobs=1, log_folder="swept", **job)
    show("sweep", swept, "runs.algo runs.env runs.seed runs.state runs.skipped runs.digest")
    plots = zoo.plot("runs/ppo", envs="CartPole-v1", kind="evaluation", output="curve.svg")
    show("plot", plots, "figures source scores.method scores.seeds scores.score scores.low")
    trials = "trials.number trials.state trials.value trials.scores trials.sampled"
    study = zoo.tune(**STUDY, n_trials=2)
    show("tune", study, f"study_name folder {trials} best_trial best_value best_config")


def make_mistakes():
    expect_error("unknown algorithm", zoo.train, "pppo")
    expect_error("wrong value", zoo.train, hyperparams={"gamma": 2})
    expect_error("no such version", zoo.evaluate, f"{NAME}@9")
    expect_error("wrong env", zoo.evaluate, NAME, env="Acrobot-v1")
    command("train --env CartPole-v1 --algo her", "exit_code")


if __name__ == "__main__":
    print(Path(zoo.__file__).parent, flush=True)
    show("init", zoo.init(), "workspace")
    for part in (train_and_score, stop_runs, publish, compare, make_mistakes):
        part()
    show("sync", zoo.sync(), SYNCED)
