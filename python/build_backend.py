# SPDX-License-Identifier: MIT
"""Has setuptools build the package in the environment that it will run in.

An extension works only with the release of PyTorch that it was compiled against. pip hides the
installed packages from a build, through two variables, so these hooks run setuptools without them.
"""
import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HOOK = """
import importlib.util, pathlib, sys
if not importlib.util.find_spec("torch"):
    sys.exit("shmemdev: PyTorch is not installed, or the build cannot see it; "
             "install it first, and with uv or build turn off build isolation")
import setuptools.build_meta
hook, folder, answer = sys.argv[1:]
pathlib.Path(answer).write_text(getattr(setuptools.build_meta, hook)(folder))
"""


def _run(hook: str, folder: str) -> str:
    hiding = () if importlib.util.find_spec("torch") else ("PYTHONPATH", "PYTHONNOUSERSITE")
    environment = {name: value for name, value in os.environ.items() if name not in hiding}
    with tempfile.NamedTemporaryFile() as answer:
        command = [sys.executable, "-c", HOOK, hook, folder, answer.name]
        if subprocess.run(command, env=environment).returncode:
            sys.exit(1)
        return Path(answer.name).read_text()


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: object = None) -> str:
    return _run("build_wheel", wheel_directory)


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    return _run("build_sdist", sdist_directory)
