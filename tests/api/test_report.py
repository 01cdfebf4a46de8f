import base64
import shlex
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest

import zoo
from tests.support.agents import STORED_RUN, command
from tests.support.logged_runs import our_run, rl_zoo_run
from tests.support.videos import frames_of, is_a_picture
from zoo.spec.workspace import Workspace
from zoo.tracking.tracker import Tracker, client_settings


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.rows, self.in_cell = set(), [], [], False
        self.text = Path(path).read_text()
        self.feed(self.text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        if self.in_cell:
            self.rows[-1][-1] += data

    def embedded(self, media_type):
        start = f"data:{media_type};base64,"
        return [base64.b64decode(s[len(start) :]) for s in self.sources if s.startswith(start)]


def test_the_page_has_scores_differences_and_commands():
    markup = "<script>alert(1)</script>"
    for seed in (0, 1):
        secret = {"api_key": f"hunter{seed}2", "note": markup}
        our_run("my runs", seed=seed, scores=[1, 2 + seed], rewards=[seed], env_kwargs=secret)
        our_run("my runs", algo="a2c", seed=seed, scores=[1, 5], threads=1 + seed)
    our_run("my runs", algo="dqn")
    page = Page(zoo.report("my runs", title=markup, videos=False).report)
    assert page.rows[1:4] == [
        ["CartPole-v1", "A2C", "2", "200", "5.00", "5.00", "5.00"],
        ["CartPole-v1", "DQN", "0", "", "", "", ""],
        ["CartPole-v1", "PPO", "2", "200", "2.50", "2.00", "3.00"],
    ]
    assert ["env_kwargs.note", "", "", markup] in page.rows
    assert ["threads", "12", "1", "1"] in page.rows
    assert page.rows[-1][-1] == "zoo resume 'my runs/ppo/CartPole-v1_2'"
    assert "script" not in page.tags and "hunter" not in page.text
    assert len(page.embedded("image/svg+xml")) == len(page.sources) == 5
    assert "it has no evaluations.npz" in page.text


def test_the_page_lists_the_files_of_bare_runs():
    for seed in (0, 1):
        Path(f"sac/seed{seed}").mkdir(parents=True)
        header = "rollout/ep_rew_mean,time/total_timesteps"
        Path(f"sac/seed{seed}/progress.csv").write_text(f"{header}\n0,100\n{seed + 1},200\n")
    page = Page(zoo.report("sac").report)
    assert page.rows[1][1:5] == ["SAC", "2", "200", "1.50"]
    assert page.rows[-1][1:4] == ["SAC", "1", "sac/seed1 (progress.csv)"]


def test_a_video_is_embedded_and_the_page_reaches_mlflow(capfd):
    shutil.copytree(STORED_RUN, "runs/a")
    code, output, _ = command(capfd, "report", "--mlflow", "-o", "out/page.html")
    page = Page("out/page.html")
    assert code == 0 and "attached it to 1 run" in output
    assert page.rows[-1][-1] == "zoo reproduce runs/a" and not Path("runs/a/videos").exists()
    Path("clip.mp4").write_bytes(*page.embedded("video/mp4"))
    frames, _ = frames_of("clip.mp4")
    assert len(frames) == 100 and is_a_picture(frames[-1])
    run_id = zoo.sync().runs[0].mlflow_run_id
    with client_settings():
        copy = Tracker.of(Workspace.find()).reach().download_artifacts(run_id, "page.html", ".")
    assert Path(copy).read_text() == page.text


def test_an_agent_that_is_refused_costs_only_its_video():
    folder = Path(shutil.copytree(STORED_RUN, "runs/a"))
    (folder / "agent" / "policy.safetensors").write_bytes(b"damaged")
    made = zoo.report()
    assert made.videos == 0 and "There is no video of runs/a" in Page(made.report).text


def test_the_command_for_an_rl_zoo_run_trains_with_its_settings(capfd):
    config = {"n_envs": 1, "n_steps": 8, "batch_size": 8, "n_timesteps": 8.0}
    rl_zoo_run(seed=4, scores=[1], config=config | {"policy_kwargs": "dict(net_arch=[4, 4])"})
    _, *words = shlex.split(Page(zoo.report("logs").report).rows[-1][-1])
    assert command(capfd, *words, "--no-mlflow", "--engine=sb3")[0] == 0
    spec = zoo.inspect("ppo/CartPole-v1")["spec"]
    assert (spec["seed"], spec["n_timesteps"]) == (4, 8)
    assert spec["hyperparams"]["policy_kwargs"] == {"net_arch": [4, 4]}
    with pytest.raises(zoo.BadInput, match="None of these runs is in MLflow"):
        zoo.report("logs", mlflow=True)
