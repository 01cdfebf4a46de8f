"""`make docs` builds the whole site. These tests cover what a strict build cannot notice."""

import re
from pathlib import Path

import yaml
from mkdocs.config import load_config
from mkdocs.structure.files import get_files

import zoo
from manual import algorithms, commands, hooks, python_api
from manual.links import for_site
from tests.support.registry import CHECKOUT
from zoo.cli.main import VERBS


def test_a_verbs_page_has_its_flags_and_examples():
    pages = commands.pages()
    assert len(pages) == len(VERBS) + 1
    train = pages["reference/commands/train.md"]
    assert "| `-n`, `--n-timesteps N` | training steps (default: the config's) |" in train
    assert "\nzoo train --algo ppo --env CartPole-v1\n" in train


def test_the_api_page_has_every_name_with_its_arguments():
    page = python_api.page()
    assert set(re.findall(r"^### zoo\.(\w+)$", page, re.MULTILINE)) == set(zoo.__all__)
    assert "| `eval_episodes=5` | `int` | episodes in each evaluation (default: 5) |" in page
    assert "FrameSkip(env, skip=4)" in page


def test_an_algorithm_has_its_own_spaces_metrics_and_results():
    page = algorithms.page(CHECKOUT / "registry" / "benchmark.md")
    sections = dict(section.split("\n", 1) for section in page.split("\n## ")[1:])
    assert "**Actions:** Discrete\n" in sections["dqn"]
    assert "`train/clip_fraction`" in sections["ppo"] and "clip_fraction" not in sections["sac"]
    assert "| FetchPush-v4 |" in sections["tqc"] and "FetchPush" not in sections["a2c"]


def test_links_are_adapted_to_the_site(caplog):
    text = "[a](docs/gpu.md#older-gpus) [b](LICENSE) `x\\|y`\n```\n[c](docs/gpu.md)\n```"
    adapted = "[a](gpu.md#older-gpus) b (`LICENSE`) `x|y`\n```\n[c](docs/gpu.md)\n```"
    assert for_site(text, "index.md", CHECKOUT) == adapted
    assert for_site("[a](../README.md)", "gpu.md", CHECKOUT) == "[a](index.md)"
    assert not caplog.text
    for_site("[a](../zoo/gone.py)", "gpu.md", CHECKOUT)
    assert "zoo/gone.py, which is not in the repository" in caplog.text


def test_a_page_without_a_nav_entry_is_listed_anyway():
    config = load_config(str(CHECKOUT / "mkdocs.yml"), nav=["setup.md"], site_dir=str(Path.cwd()))
    config.plugins._current_plugin = "hooks"
    hooks.on_files(get_files(config), config)
    more = config.nav[1]["More guides"]
    assert "gpu.md" in more and "setup.md" not in more


def test_the_citation_names_this_version():
    assert yaml.safe_load((CHECKOUT / "CITATION.cff").read_text())["version"] == zoo.__version__
