# SPDX-License-Identifier: MIT
"""Prints code that declares each routine as its page does, for the compiler to compare.

Usage: synopses.py MAN3_FOLDER <NAMES
"""
import functools
import re
import sys
from pathlib import Path

C_TYPES = dict(
    schar="signed char", uchar="unsigned char", ushort="unsigned short", uint="unsigned int",
    ulong="unsigned long", longlong="long long", ulonglong="unsigned long long",
    longdouble="long double", complexf="float _Complex", complexd="double _Complex",
    half="shmemx_half_t", bfloat16="shmemx_bfloat16_t", size="size_t", ptrdiff="ptrdiff_t")
CUDA_TYPES = dict(C_TYPES, half="__half", bfloat16="__nv_bfloat16")
# But for int, float and double, NVSHMEM's typed forms are found under the plain routine's name.
UNLINKED = (r"nvshmemx_((?:[su]?char|u?short|uint|u?long|u?longlong|u?int\d+|size|ptrdiff|half|"
            r"bfloat16)_\w+)_(?:warp|block|on_stream)")


@functools.lru_cache(maxsize=None)
def read(page):
    text = page.read_text()
    lines = re.findall(r"^([\w *]+)\\fB(\w+)\\fP(\([^;]*;)", text, re.MULTILINE)
    types = "|".join(re.findall(r"TYPE\\fP is one of (.*)\.", text)).replace(", ", "|")
    return [(result, params, re.compile(name.replace("TYPE", f"({types})")
                                        .replace("SIZE", r"\d+").replace("OP", "[a-z]+")))
            for result, name, params in lines]


print("#include <shmemx.h>\n#include <pshmem.h>")
for name in sys.stdin.read().split():
    is_cuda = name.startswith(("nvshmem", "shmemx_cuda_"))
    page = Path(sys.argv[1], re.sub(UNLINKED, r"nvshmem_\1", name) + ".3shmemdev").resolve()
    for result, params, pattern in read(page) if page.exists() else []:
        found = pattern.fullmatch(re.sub("^p", "", name))
        if found:
            short = found[1] if found.groups() else ""
            c_type = (CUDA_TYPES if is_cuda else C_TYPES).get(
                short, short + "_t" * short[-1:].isdigit())
            # C++ would take a declaration that differs for an overload.
            line = (f"{result}(*is_{name}){params[:-1]} = {name};" if is_cuda else
                    f"{result}{name}{params}")
            print(line.replace("TYPE", c_type))
            break
    else:
        print(f"#error the page of {name} does not declare it")
