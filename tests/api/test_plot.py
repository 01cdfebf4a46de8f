import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import zoo
from tests.support.agents import STORED_RUN, command
from tests.support.logged_runs import (
    RL_ZOO_AGENTS,
    needs_rl_zoo_logs,
    our_run,
    rl_zoo_run,
    write_monitor,
)
from tests.support.tracked_runs import log_steps
from zoo.agent.run_folder import RunFolder
from zoo.api.plot import KINDS

WITHOUT_TORCH = """
import sys
from zoo.cli.main import main
code = main(sys.argv[1:])
heavy = {"torch", "mlflow", "gymnasium", "matplotlib.pyplot"} & set(sys.modules)
sys.exit(code or " ".join(heavy) or 0)
"""


def two_methods(make=our_run):
    for seed in range(3):
        make(algo="ppo", seed=seed, rewards=range(seed, 40), scores=[100, 300 + 10 * seed**2])
        make(algo="a2c", seed=seed, rewards=range(seed, 30), scores=[50, 295 + 10 * seed])


def test_every_kind_is_drawn_with_labels_and_seed_counts():
    two_methods()
    made = zoo.plot(output="figures/all.svg", kind=KINDS)
    assert [path.name for path in made.figures] == [f"all-{kind}.svg" for kind in KINDS]
    labels = (
        *("Environment steps", "Episode reward in evaluation", "Bars: mean", "Boxes: median"),
        *("Optimality gap", "Share of runs", "run of X beats", "Normalised score (IQM)"),
    )
    for path, label in zip(made.figures, labels, strict=True):
        for text in (label, "PPO (3 seeds)", "A2C (3 seeds)"):
            assert text in path.read_text(), path.name
    assert [(row.method, row.seeds) for row in made.scores] == [("A2C", 3), ("PPO", 3)]
    assert [row.score for row in made.scores] == pytest.approx([305, 950 / 3])
    chance = made.statistics[-1]
    assert (chance.method, chance.against, chance.value) == ("A2C", "PPO", pytest.approx(1 / 3))


def test_plotting_imports_no_torch_and_needs_no_display():
    words = ["plot", STORED_RUN, "-o", "a.png", "--figsize", "4", "3", "--json"]
    done = subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *words], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert json.loads(done.stdout)["scores"][0]["score"] == pytest.approx(-1561.308287)
    with Image.open("a.png") as image:
        assert image.size == (800, 600)


@pytest.mark.parametrize(("name", "start"), [("a.PDF", b"%PDF"), ("a.svg", b"<?xml")])
def test_the_same_runs_give_the_same_file(name, start):
    first, second = (zoo.plot(STORED_RUN, output=name).figures[0].read_bytes() for _ in range(2))
    assert first == second and first.startswith(start)


def test_a_label_stays_text():
    zoo.plot(STORED_RUN, output="a.svg", labels=[r"_$\frac$ <b>"])
    assert r"_$\frac$ &lt;b&gt; (1 seed)" in Path("a.svg").read_text()


def test_any_logged_key_can_be_drawn():
    (score,) = zoo.plot(STORED_RUN, key="train/n_updates", x_axis="time").scores
    assert (score.timesteps, score.score) == (512, 30)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-y rewrd", "Did you mean reward? The keys are eval/mean_ep_length,"),
        ("--kind evaluation -k success", "The keys are length, reward."),
        ("--kind bars", "Did you mean bar?"),
        ("--kind training improvement", "needs two methods"),
        ("--kind bar -x time", "Only training curves"),
        ("-o a.jpg", ".png, .svg or .pdf"),
        ("--table a.xlsx", ".md, .csv, .tex"),
        ("-l a b", "2 labels for 1 folders"),
        ("-a sac", "The methods are PPO, and the envs are Pendulum-v1"),
        ("-ci 95", "such as 0.95"),
        ("-w 0", "--episode-window"),
        ("--figsize 640 480", "inches"),
        ("-f nowhere", "nowhere is not there"),
        ("-i results.pkl", "Name the log folders"),
    ],
)
def test_bad_input_names_the_cause_and_writes_nothing(capfd, words, message):
    code, _, errors = command(capfd, "plot", STORED_RUN, *words.split())
    assert (code, list(Path().iterdir())) == (2, []) and message in errors


def test_a_missing_result_is_an_empty_cell(capfd):
    our_run(scores=[1, 2.5])
    our_run(algo="dqn", rewards=[1])
    code, _, errors = command(capfd, "plot", "--kind", "evaluation", "--table", "t.csv")
    assert code == 0 and "dqn/CartPole-v1_1: it has no evaluations.npz" in errors
    assert Path("t.csv").read_text().splitlines() == [
        "Env,Method,Seeds,Steps,Mean,95% low,95% high",
        "CartPole-v1,DQN,0,,,,",
        "CartPole-v1,PPO,1,200,2.5,,",
    ]


def test_an_empty_monitor_is_named(capfd):
    (our_run() / "0.monitor.csv").write_text("")
    code, _, errors = command(capfd, "plot", "ppo/CartPole-v1")
    assert code == 2 and "its monitor files are empty" in errors


def test_bare_logs_are_drawn_with_their_grouping_printed_and_open_to_change(capfd):
    for name, reward in (("dqn", 1), ("ppo", 3)):
        Path(name, "results/logs").mkdir(parents=True)
        write_monitor(Path(name, "results/logs/monitor.csv"), [reward])

    def plotted(words):
        _, output, errors = command(capfd, "plot", "--json", *words.split())
        made = json.loads(output)
        rows = [(row["method"], row["seeds"], row["score"]) for row in made["scores"]]
        return rows, made["groups"], errors

    rows, groups, errors = plotted(".")
    assert rows == [("DQN", 1, 1), ("PPO", 1, 3)]
    assert groups[1]["runs"] == [["ppo/results/logs/monitor.csv"]]
    assert "PPO on Mine-v0: 1 run\n    ppo/results/logs (monitor)" in errors
    assert plotted(". -a ppo")[0] == [("PPO", 1, 3)]
    assert plotted(". -l old")[0] == [("DQN, old", 1, 1), ("PPO, old", 1, 3)]
    assert plotted("dqn ppo -l x x")[0] == plotted(". -l x --group-by argument")[0] == [("x", 2, 2)]


def test_rl_zoos_flags(capfd):
    two_methods(rl_zoo_run)
    rl_zoo_run("other", scores=[1, 2])

    def plotted(words):
        made = json.loads(command(capfd, "plot", "--json", *words.split())[1])
        scores = {row["method"]: row["score"] for row in made["scores"]}
        return [Path(figure).name for figure in made["figures"]], scores

    assert plotted("-a a2c -e Cart -f logs -x episodes -y length -w 5 -max 100 --fontsize 14") == (
        ["plot.png"],
        {"A2C": 10},
    )
    assert plotted(
        "--kind=evaluation -a PPO -f logs other -l old new -k results -median --no-display "
        "--no-million -print -o out"
    ) == (["out.png"], {"old": 310, "new": 2})
    assert plotted("-i logs --skip-keys a2c -skip Ant -b -iqm -loc best --format svg -median") == (
        ["plot-box.svg", "plot-efficiency.svg"],
        {"PPO": 310},
    )


def test_mlflow_runs_are_drawn_without_their_folders():
    for seed in (0, 1):
        log_steps(RunFolder(our_run(seed=seed, scores=[1, 2 + seed])), [100, 200 + 10 * seed])
    first = zoo.sync().runs[0].mlflow_run_id
    Path("runs").rename(".gone")
    (score,) = zoo.plot("mlflow:CartPole-v1", kind="evaluation").scores
    assert (score.seeds, score.score) == (2, 2.5)
    (score,) = zoo.plot(f"runs:/{first}").scores
    assert (score.timesteps, score.score) == (200, 100)
    with pytest.raises(zoo.BadInput, match="Did you mean CartPole-v1"):
        zoo.plot("mlflow:CartPol-v1")
    with pytest.raises(zoo.BadInput, match="does not give"):
        zoo.plot(f"runs:/{'0' * 32}")


@needs_rl_zoo_logs
def test_rl_zoos_published_logs():
    made = zoo.plot(RL_ZOO_AGENTS, envs=["Acrobot", "Fetch"], kind="training", window=1)
    rows = {(row.env, row.method): row for row in made.scores}
    assert len(rows) == 5 and rows["FetchReach-v1", "HER"].score == -2
    assert rows["Acrobot-v1", "PPO"].timesteps == pytest.approx(1e6, rel=0.02)  # 1 of 16 monitors
