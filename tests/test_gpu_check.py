"""`make gpu-check`, as far as it can run without a GPU."""

import json
import sys
from pathlib import Path

import pytest

from benchmarks import gpu_check
from tests.support.fake_docker import WORKING_ENGINE, fake_machine
from zoo.spec.algorithms import ALGORITHMS


@pytest.fixture
def check(tmp_path, monkeypatch):
    def run(**machine):
        monkeypatch.setenv("PATH", fake_machine(tmp_path / "bin", **machine))
        monkeypatch.setattr(sys, "argv", ["gpu_check"])
        return gpu_check.main(), json.loads(Path("gpu-check.json").read_text())

    return run


def test_without_a_gpu_it_says_so_and_fails(check, capsys):
    code, report = check()
    assert (code, report["passed"], report["gpus"]) == (1, False, [])
    assert "There is no GPU" in capsys.readouterr().err


def test_a_gpu_that_no_container_can_use_is_refused_before_the_build(check):
    code, report = check(driver="580.82.07", engine=WORKING_ENGINE)
    assert code == 1 and "toolkit is not installed" in report["error"]


def test_one_failed_check_fails_the_whole_and_the_others_still_run(check, monkeypatch):
    def crash(*_):
        raise gpu_check.CheckFailed("exit code 139")

    monkeypatch.setattr(gpu_check, "prepare", lambda *_: "host")
    monkeypatch.setattr(gpu_check.Checker, "resumes", crash)
    for name in ("repeats", "timed"):
        monkeypatch.setattr(gpu_check.Checker, name, lambda *_: {"passed": True})
    code, report = check(driver="580.82.07")
    assert (code, report["passed"], report["gpus"][0]["driver"]) == (1, False, "580.82.07")
    failed = {name: result for name, result in report["checks"].items() if not result["passed"]}
    assert failed == {"resume tqc-her": {"passed": False, "error": "exit code 139"}}
    assert len(report["checks"]) == len(gpu_check.JOBS) + 2


def test_it_has_a_job_for_every_algorithm():
    assert {flags.split()[1] for flags in gpu_check.JOBS.values()} >= set(ALGORITHMS)


@pytest.mark.slow
def test_its_checks_pass_on_the_cpu(tmp_path):
    checker = gpu_check.Checker("host", "cpu", tmp_path)
    assert checker.resumes(gpu_check.RESUMED)["passed"]
    for name in gpu_check.JOBS:
        assert checker.repeats(name)["passed"], name
