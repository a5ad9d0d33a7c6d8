# SPDX-License-Identifier: MIT
"""Builds the PyTorch package: the library by make, and the extension against PyTorch."""
import os
import re
import subprocess
from pathlib import Path

import torch
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from torch.utils import cpp_extension

BUILD = Path(os.environ.get("B", "build"))
WORK = BUILD / "python"
RELEASE = ".".join(torch.__version__.split(".")[:2])
VERSION = re.findall(r"^VERSION := (.*)", Path("Makefile").read_text(), re.MULTILINE)[0]


class BuildWithLibrary(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        subprocess.run(["make", f"-j{os.cpu_count()}", f"B={BUILD}", "library"], check=True)
        carried = Path(self.build_lib, "shmemdev", "lib")
        carried.mkdir(parents=True, exist_ok=True)
        for name in "libshmemdev.so.1", "libshmemdev-ucx.so":
            if (BUILD / "lib" / name).exists():
                self.copy_file(str(BUILD / "lib" / name), str(carried / name))
        super().run()


flags = ["-std=c++20", "-O2", "-g0", "-fopenmp", "-fvisibility=hidden", "-Wall", "-Wextra",
         f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}"]
flags += ["-Werror"] * bool(os.environ.get("WERROR"))
flags += [f"-isystem{path}" for path in cpp_extension.include_paths()]

if tuple(map(int, RELEASE.split("."))) < (2, 14):
    raise SystemExit(f"shmemdev needs PyTorch 2.14 or later, and this is {torch.__version__}")
WORK.mkdir(parents=True, exist_ok=True)
setup(
    version=VERSION,
    install_requires=[f"torch=={RELEASE}.*"],
    ext_modules=[Extension(
        "shmemdev._C",
        ["python/src/module.cpp"],
        depends=[str(path) for path in Path("python/src").glob("*.hpp")],
        include_dirs=["libshmemdev/include"],
        extra_compile_args=flags,
        library_dirs=[str(BUILD / "lib"), *cpp_extension.library_paths()],
        libraries=["shmemdev", "c10", "torch_cpu", "torch_python"],
        extra_link_args=["-fopenmp", "-Wl,-rpath,$ORIGIN/lib"],
    )],
    cmdclass={"build_ext": BuildWithLibrary},
    # Forced, as the last build may have been for another PyTorch
    options={"build": {"build_base": str(WORK)}, "egg_info": {"egg_base": str(WORK)},
             "build_ext": {"force": True}},
)
