"""Runs an earlier release, taken from git history, on today's installed packages."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
USER_PROJECT = CHECKOUT / "tests" / "release" / "user_project"
RELEASE_1 = "b67da0b2f65023fefad47986db4415b2fff4c919"


def export_release(commit, folder):
    """The package and the Docker files of `commit`, in `folder`."""
    git = ["git", "-C", CHECKOUT]
    is_shallow = b"true" in subprocess.check_output([*git, "rev-parse", "--is-shallow-repository"])
    if is_shallow and subprocess.run([*git, "cat-file", "-e", commit]).returncode:
        pytest.skip(f"This clone lacks commit {commit[:7]}. Run `git fetch --unshallow`.")
    archive = subprocess.check_output([*git, "archive", commit, "zoo", "docker"])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def new_project(folder):
    """A git repository that holds a user's env and script."""
    shutil.copytree(USER_PROJECT, folder, ignore=shutil.ignore_patterns("__pycache__"))
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    return folder


def python(source, *arguments, cwd=None, exit_code=0):
    """The output of a Python process that imports `zoo` from `source`."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(source)},
        cwd=cwd,
        capture_output=True,
        text=True,
    )
    assert done.returncode == exit_code, done.stdout[-2000:] + done.stderr
    return done.stdout
