"""What the Dockerfile puts into each image, and a stand-in for it made of what is installed here."""

import re
import sys
import sysconfig
import tomllib
import venv
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support.services import REPOSITORY

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]


@dataclass(frozen=True)
class Target:
    base: str
    extra: str
    instructions: dict


def targets():
    """The Dockerfile's stages that make an image, each with the last instruction of every kind."""
    stages = re.findall(r"^FROM (\S+) AS (\S+)\n((?:.+\n)+)", (REPOSITORY / "Dockerfile").read_text(), re.MULTILINE)
    return {
        name: Target(base, extra[1], dict(re.findall(r"^([A-Z]+) (.*)", body, re.MULTILINE)))
        for base, name, body in stages
        if "CMD" in body and (extra := re.search(r"\.whl\)\[(\w+)\]", body))
    }


@cache
def _requirements(name, extra):
    if name == PROJECT["name"]:
        listed = PROJECT["optional-dependencies"][extra] if extra else PROJECT["dependencies"]
    else:
        listed = distribution(name).requires or []
    return [item for item in map(Requirement, listed) if not item.marker or item.marker.evaluate({"extra": extra})]


def libraries(extra):
    """The distributions that `pip install .[extra]` brings."""
    found, waiting = set(), {(PROJECT["name"], ""), (PROJECT["name"], extra)}
    while waiting:
        found.add(current := waiting.pop())
        for item in _requirements(*current):
            waiting |= {(canonicalize_name(item.name), its_extra) for its_extra in ("", *item.extras)} - found
    return {name for name, _ in found}


@cache
def _top_level_paths(name):
    installed = distribution(name)
    return {installed.locate_file(top) for top in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}}


def make_environment(target, folder):
    """The image's /opt/r4: a virtual environment that reaches the libraries of its extra and no others."""
    venv.create(folder, symlinks=True)
    packages = folder / sysconfig.get_path("purelib", "venv", {"base": "."})
    for path in set().union(*map(_top_level_paths, libraries(targets()[target].extra))):
        (packages / path.name).symlink_to(path)
    module, _, function = PROJECT["scripts"]["r4"].partition(":")
    (folder / "bin" / "r4").write_text(f"#!/opt/r4/bin/python\nfrom {module} import {function}\n{function}()\n")
    (folder / "bin" / "r4").chmod(0o755)


PYTHON_FOLDERS = (sys.base_prefix, sys.prefix, REPOSITORY)
"""Where such an environment's links lead."""
