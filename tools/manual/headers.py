# SPDX-License-Identifier: MIT
"""Reads the public headers: their prototypes through the compiler, and their comments.

CONTRIBUTING.md describes the comments, under "Add a routine".
"""
import re
import subprocess
from pathlib import Path
from typing import Dict, List, NamedTuple, Optional, Set, Tuple

INCLUDE = Path("libshmemdev/include")
FORTRAN = Path("libshmemdev/fortran/fortran.h")
CUDA = [INCLUDE / name for name in ("shmemdev/nvshmem_tables.h", "shmemx_cuda.cuh",
                                    "nvshmem/nvshmem.h", "nvshmem/nvshmemx.h")]
LABELS = "Routines", "Names", "Arguments", "Return", "Completion", "Errors", "See"
OF_PARAMS = "int", "long", "size_t", "ptrdiff_t", "uint64_t"
PROBE = """#include <shmemx.h>
#define ROW(unused, name, type) @name=type@
SHMEMDEV_ARITHMETIC_TYPES(ROW, ) SHMEMDEV_HALVES(ROW, )
#undef SHMEMDEV_EITHER
#define __CUDACC__
#define SHMEMDEV_ANYWHERE __host__ __device__
"""


class Prototype(NamedTuple):
    result: str
    name: str
    params: List[str]


class Form(NamedTuple):
    """One line of a synopsis, and each routine that it stands for, with its TYPE, SIZE and OP."""
    prototype: Prototype
    routines: Dict[str, Dict[str, str]]


def expand(pattern: str) -> List[str]:
    """The names that {a,b} and the optional [a,b] stand for."""
    found = re.search(r"\{(.*?)\}|\[(.*?)\]", pattern)
    if not found:
        return [pattern]
    choices = (found[1] or "," + found[2]).split(",")
    return [name for choice in choices
            for name in expand(pattern[:found.start()] + choice + pattern[found.end():])]


class Comment:
    """A kernel-doc comment. Its kind is page, topic, routine or type."""

    def __init__(self, header: Path, text: str, code_after: str) -> None:
        lines = [re.sub(r"^ \* ?", "", line) for line in text.strip(" \n").split("\n")]
        lines[0] = lines[0].lstrip("* ")
        head, *blocks = re.split(r"\n(?=@\w+(?:, @\w+)*: )|\n\n|\n(?=Names: )", "\n".join(lines))
        self.header = header
        self.args: List[Tuple[str, str]] = []
        self.text: List[str] = []
        self.labelled: Dict[str, str] = {}
        self.forms: List[Form] = []
        self.definition = ""
        for block in blocks:
            label, _, rest = " ".join(block.split()).partition(": ")
            if re.fullmatch(r"@\w+(, @\w+)*", label):
                self.args.append((label, rest))
            elif label in LABELS:
                self.labelled[label] = rest
            else:
                self.text.append(block)
        self.title, _, self.summary = " ".join(head.split()).partition(" - ")
        if self.title.startswith("DOC: "):
            self.title = self.title[len("DOC: "):]
            self.kind = "page" if self.summary else "topic"
        elif self.title.endswith("()"):
            self.kind = "routine"
            self.labelled["Routines"] = self.title.replace("()", "")
        else:
            self.kind = "type"
            self.title = self.title.replace("typedef ", "")
            found = re.match(r"\s*([^{;]*(\{.*?\n\}[^;]*)?;)", code_after, re.DOTALL)
            self.definition = found[1] if found else ""

    def patterns(self, label: str) -> List[str]:
        return self.labelled[label].split(", ") if label in self.labelled else []

    def documented(self) -> Set[str]:
        return set(re.findall(r"\w+", " ".join(names for names, _ in self.args)))


def without_cuda(header: Path) -> str:
    """A CUDA header as C's preprocessor can expand it, with a name for each unused parameter."""
    text = re.sub(r"^#(include|error) .*", "", header.read_text(), flags=re.MULTILINE)
    return f'#line 1 "{header}"\n' + re.sub(r"/\* (\w+) \*/(?=[,)])", r"\1", text)


class Headers:
    def __init__(self, compiler: List[str]) -> None:
        code = subprocess.check_output(
            [*compiler, "-std=c11", "-E", "-dD", f"-I{INCLUDE}", "-xc", "-"],
            input=PROBE + "".join(map(without_cuda, CUDA)), universal_newlines=True)
        self.generics: Set[str] = set(re.findall(r"^#define (shmem\w+)\(", code, re.MULTILINE))
        code = re.sub(r"^#[a-z].*", "", code, flags=re.MULTILINE)
        self.types: Dict[str, str] = dict(re.findall(r"@ *_(\w+) *= *([\w ]+?) *@", code))
        sources: Dict[Path, str] = {}
        _, *pieces = re.split(r'^# \d+ "(.*)".*', code, flags=re.MULTILINE)
        for name, piece in zip(pieces[::2], pieces[1::2]):
            if INCLUDE in Path(name).parents:
                sources[Path(name)] = sources.get(Path(name), "") + piece
        self.prototypes = {header: self.parse(source) for header, source in sources.items()}
        # A page of <nvshmem.h> has the forms of its routines from <nvshmemx.h> too.
        self.prototypes[CUDA[-2]].update(self.prototypes[CUDA[-1]])
        self.comments: List[Comment] = []
        for header in [*(header for header in sources if header not in CUDA), FORTRAN, *CUDA]:
            text = header.read_text()
            self.comments += [Comment(header, found[1], text[found.end():])
                              for found in re.finditer(r"/\*\*\s(.*?)\*/", text, re.DOTALL)]

    @staticmethod
    def parse(source: str) -> Dict[str, Prototype]:
        source = re.sub(r"__attribute__\(\(\w+\)\)|\b(extern |static )?inline\b", "", source)
        bodies = 1
        while bodies:
            source, bodies = re.subn(r"\{[^{}]*\}", ";", source)
        prototypes = {}
        for statement in source.split(";"):
            found = re.fullmatch(r"(?!typedef)([\w ]+? \**) ?\(?(\w+)\)? ?\((.*)\)",
                                 " ".join(statement.split()))
            if found:
                params = [re.sub(r" ?\* ", " *", param).replace("(void*", "(void *").strip()
                          for param in found[3].split(",")]
                prototypes[found[2]] = Prototype(found[1].replace(" * ", " *"), found[2], params)
        return prototypes

    def form(self, header: Path, template: str) -> Optional[Form]:
        """The routines of a header that a name with TYPE, SIZE and OP in it stands for."""
        declared = self.prototypes.get(header, {})
        values = {"OP": "and or xor max min sum prod avg".split(), "TYPE": list(self.types),
                  "SIZE": "8 16 32 64 128".split()}
        routines: Dict[str, Dict[str, str]] = {template: {}}
        for key in [key for key in values if key in template]:
            routines = {name.replace(key, value): {**known, key: value}
                        for name, known in routines.items() for value in values[key]}
        routines = {name: known for name, known in routines.items() if name in declared}
        if not routines:
            return None
        # The model is a routine whose type is not also that of a count, a stride or a signal.
        c_types = {name: self.types.get(known.get("TYPE", ""), "")
                   for name, known in routines.items()}
        name = max(routines, key=lambda name: (c_types[name] not in OF_PARAMS, len(c_types[name])))
        result, _, params = declared[name]
        c_type = c_types[name]
        if c_type:
            result, *params = (part.replace(c_type, "TYPE") for part in [result, *params])
        return Form(Prototype(result, template, params), routines)
