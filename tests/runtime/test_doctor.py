import argparse

import pytest

from tests.support.fake_docker import fake_machine
from zoo.cli import doctor as doctor_verb
from zoo.runtime import left_out, lock


@pytest.fixture
def diagnose(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", fake_machine(tmp_path / "bin", driver="580.82.07"))
    parser = argparse.ArgumentParser()
    doctor_verb.add_arguments(parser)
    return lambda *flags: doctor_verb.run(parser.parse_args(flags))


def test_doctor_says_why_there_is_no_engine_and_lists_the_gpu(diagnose):
    output = diagnose("--runtime", "auto")
    assert output.exit_code == 0
    gpu = {"name": "NVIDIA RTX A4000", "driver": "580.82.07", "compute_capability": 8.6}
    assert output.data["gpu"]["devices"] == [gpu]
    assert "none: the `docker` command is not installed" in output.text


def test_doctor_names_drift_and_the_extra_of_a_missing_family(diagnose, monkeypatch):
    installed = {pin.name: pin.version for pin in lock.pins(lock.read_lock("cpu"))}
    installed |= {"numpy": "1.26.4", "ale-py": None}
    for module in (lock, left_out):
        monkeypatch.setattr(module, "installed_version", installed.get)
    output = diagnose()
    drift = {entry["name"]: entry["installed"] for entry in output.data["lock"]["drift"]}
    assert (drift["numpy"], drift["ale-py"]) == ("1.26.4", None)
    assert "gymnasium" not in drift
    assert "Atari lacks ale-py: install the extra 'atari'" in output.text
