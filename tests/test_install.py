import runpy
import sys
from pathlib import Path

import pytest

INSTALLER = runpy.run_path(str(Path(__file__).parents[1] / "docker" / "install.py"))


@pytest.mark.parametrize("minor", [10, 15])
def test_a_python_without_locked_wheels_is_refused_before_anything_else(monkeypatch, capfd, minor):
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as refusal:
        patch.setattr(sys, "version_info", (3, minor, 0))
        INSTALLER["install"](Path("venv"), "cpu", False)
    assert refusal.match(rf"supports Python 3\.11 to 3\.14, and .* is Python 3\.{minor}\.")
    assert not Path("venv").exists() and not capfd.readouterr().err


def test_an_environment_is_judged_by_the_python_that_made_it():
    Path("venv/bin").mkdir(parents=True)
    Path("venv/bin/python").touch()
    Path("venv/pyvenv.cfg").write_text("home = /usr/bin\nversion = 3.15.0\n")
    with pytest.raises(SystemExit, match=r"venv is Python 3\.15\. Remove that folder"):
        INSTALLER["install"](Path("venv"), "cpu", False)
    Path("venv/pyvenv.cfg").write_text("home = /usr/bin\nversion_info = 3.14.2\n")
    assert INSTALLER["check_python"](Path("venv")) is None
