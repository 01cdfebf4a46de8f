"""Imports the modules and objects that a spec names. Call it only after the load gate's check."""

from __future__ import annotations

import functools
import hashlib
import importlib
import importlib.util
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from zoo.errors import BadInput, did_you_mean
from zoo.spec.names import IN_CONFIG
from zoo.spec.requirements import REQUIREMENTS, read_requirements
from zoo.spec.workspace import Workspace


def import_module(name: str) -> ModuleType:
    """Import from what is installed, the current folder or the workspace, or run a .py file."""
    try:
        return _import(name)
    except ModuleNotFoundError as error:
        if os.environ.get("ZOO_IMAGE_BASE"):
            raise BadInput(
                f"The image has no module {error.name}. Put it in the workspace, or list its "
                f"package or folder in {REQUIREMENTS} there."
            ) from None
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the module exists, but one of its own imports is missing
        raise BadInput(
            f"There is no module {error.name}. Install it, or put it in the workspace."
        ) from None


def _import(name: str) -> ModuleType:
    workspace = Workspace.find()
    own_projects = read_requirements(workspace).import_roots()
    sys.path.extend([str(folder) for folder in own_projects if str(folder) not in sys.path])
    if name.endswith(".py"):
        path = workspace.root / name
        if not path.is_file():
            raise BadInput(f"There is no file {path}. Check the path.")
        return _run_file(path.resolve(), path.read_bytes())
    for folder in (Path.cwd(), workspace.root):
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
    importlib.invalidate_caches()
    return importlib.import_module(name)


def python_config(source: str) -> Any:
    """The `hyperparams` of a Python config, given as a file or as a module name."""
    module = import_module(source)
    if not hasattr(module, "hyperparams"):
        raise BadInput(f"{source} defines no `hyperparams`. Make it a dict from env id to values.")
    return module.hyperparams


def find_object(name: str) -> Any:
    if IN_CONFIG in name:
        return _find_in_config(name)
    module_name, _, attribute = name.rpartition(".")
    if not module_name:
        raise BadInput(f"{name} is not a dotted name. Give its module too: my_package.{name}.")
    try:
        module = import_module(module_name)
    except BadInput as error:
        raise BadInput(f"Cannot import {name}. {error}") from None
    found = getattr(module, attribute, None)
    is_package = found is None and hasattr(module, "__path__")
    if isinstance(found, ModuleType) or (is_package and importlib.util.find_spec(name)):
        raise BadInput(f"{name} is a module. Name a class in it, as {name}.ClassName.")
    if found is None:
        public = [item for item in dir(module) if not item.startswith("_")]
        raise BadInput(f"{module_name} has no {attribute}.{did_you_mean(attribute, public)}")
    return found


def source_files(names: list[str]) -> dict[str, Path]:
    """Each imported source file in the packages and configs that `names` are from."""
    sources = {name.partition(IN_CONFIG)[0] for name in names}
    packages = {source.partition(".")[0] for source in sources if not source.endswith(".py")}
    files = {source: Workspace.find().root / source for source in sources if source.endswith(".py")}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in packages and getattr(module, "__file__", None):
            files[name] = Path(str(module.__file__))
    return {name: path for name, path in sorted(files.items()) if path.is_file()}


@functools.cache
def _run_file(path: Path, source: bytes) -> ModuleType:
    module = ModuleType(f"_zoo_config_{hashlib.sha256(source).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look their module up
    sys.path.extend({str(path.parent), str(Path.cwd())} - set(sys.path))
    exec(compile(source, path, "exec"), vars(module))
    return module


def _find_in_config(name: str) -> Any:
    source, *steps = name.split(IN_CONFIG)
    found = python_config(source)
    for step in steps:
        items = found.items() if isinstance(found, Mapping) else enumerate(found)
        if step == "$key":  # the class in {Class: kwargs}
            found = next(iter(found))
        elif (found := {str(key): item for key, item in items}.get(step)) is None:
            raise BadInput(f"{source} no longer has {' > '.join(steps)}. Restore that config.")
    return found
