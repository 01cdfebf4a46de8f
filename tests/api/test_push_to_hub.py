import json
from pathlib import Path

import imageio_ffmpeg
import pytest
from huggingface_hub import ModelCard

import zoo
from tests.support.agents import command, stored_agent, train
from tests.support.stand_in_hub import TOKEN, stand_in_hub
from zoo.storage.hub import download


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with stand_in_hub(monkeypatch, tmp_path) as hub:
        yield hub


def test_a_pushed_agent_has_a_card_a_score_and_a_video_and_pulls_back_whole(hub, capfd):
    agent = stored_agent()
    words = ["hub", "push", "--private", agent, "--episodes", 2, "-n", 10, "--json"]
    code, output, errors = command(capfd, *words)
    assert code == 0, errors
    pushed, repository = json.loads(output), hub.repositories["ada/ppo-Pendulum-v1"]
    assert repository.private and pushed["ref"] == f"hf://ada/ppo-Pendulum-v1@{repository.head}"
    assert TOKEN not in f"{output}{errors}{repository.files}"

    pulled = download(pushed["ref"])
    assert zoo.load(pulled).digest == pushed["digest"] == zoo.inspect(agent)["digest"]
    score = zoo.evaluate(pulled, episodes=2)
    results = json.loads(repository.files["results.json"])
    assert (results["format"], results["mean_reward"]) == (1, score.mean_reward)
    [metric] = ModelCard(repository.files["README.md"].decode()).data.eval_results
    assert metric.dataset_name == "Pendulum-v1"
    assert metric.metric_value == f"{score.mean_reward:.2f} +/- {score.std_reward:.2f}"
    Path("replay.mp4").write_bytes(repository.files["replay.mp4"])
    _, *frames = imageio_ffmpeg.read_frames("replay.mp4")
    assert len(frames) >= 10 and len(set(frames[0])) > 10


def test_the_card_of_an_env_named_with_its_module_has_no_colon_in_its_metadata(hub):
    zoo.push_to_hub(train(env="tests.support.skill_env:Skill-v0").run, episodes=1, video=False)
    card = ModelCard(hub.repositories["ada/ppo-Skill-v0"].files["README.md"].decode()).data
    assert card.tags[0] == card.eval_results[0].dataset_type == "Skill-v0"


def test_rl_zoos_command_pushes_and_leaves_nothing_of_the_agent_before(hub, capfd):
    hub.add("team/pole", {"vecnormalize.safetensors": b"1", "replay.mp4": b"2", "LICENSE": b"3"})
    digest = train(log_folder="logs").digest
    words = (
        "push_to_hub --algo ppo --env CartPole-v1 -f logs -orga team -name pole -m Hi --no-render"
    )
    code, output, errors = command(capfd, *words.split())
    assert code == 0 and digest in output, errors
    repository = hub.repositories["team/pole"]
    assert sorted(repository.files) == [
        *("LICENSE", "README.md", "manifest.json", "policy.safetensors", "results.json")
    ]
    assert repository.messages[-1] == "Hi" and not repository.private


@pytest.mark.parametrize(
    ("token", "name", "message"),
    [
        ("", None, "needs a token"),
        ("hf_wrong", None, "refuses your token"),
        (TOKEN, "a b", "is no Hub address"),
        (TOKEN, "a@dev", "goes to the main branch"),
    ],
)
def test_a_push_that_cannot_be_made_creates_nothing(hub, monkeypatch, token, name, message):
    with monkeypatch.context() as patch, pytest.raises(zoo.BadInput, match=message):
        patch.setenv("HF_TOKEN", token)
        zoo.push_to_hub(stored_agent(), repo_name=name)
    assert hub.repositories == {}
