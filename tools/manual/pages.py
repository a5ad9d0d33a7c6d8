# SPDX-License-Identifier: MIT
"""Writes the manual pages of the routines, and a link to its page for each routine's name.

Usage, from the top of the tree: pages.py FOLDER VERSION COMPILER...

What the comments leave out is told on stderr. That fails a test, and not the build.
"""
import email.utils
import re
import sys
from pathlib import Path
from typing import Dict, List, Set

from headers import CUDA, Comment, Form, Headers, Prototype, expand

# As with OpenSSL's 3ssl, man finds such pages, and they replace none of another OpenSHMEM.
SUFFIX = "3shmemdev"
WIDTH = 72
# For every type, NVSHMEM's forms for warps, blocks and streams would take 1,700 links.
LINKED_TYPES = "int", "float", "double"
SECTIONS = {"Return": "RETURN VALUE", "Completion": "COMPLETION", "Errors": "ERRORS"}


def complain(comment: Comment, problem: str) -> None:
    print(f"{comment.header}: {comment.title}: {problem}", file=sys.stderr)


def escape(text: str) -> str:
    text = text.replace("\\", r"\e").replace("'", r"\(aq").replace("-", r"\-")
    return re.sub(r"^\.", r"\\&.", text, flags=re.MULTILINE)


def prose(text: str) -> str:
    text = re.sub(r"(?<=\w)\\-(?=\w)", "-", escape(" ".join(text.split())))
    text = re.sub(r"@(\w+)|(docs/\w+\.md)", lambda found: rf"\fI{found[1] or found[2]}\fP", text)
    text = re.sub(r"`(.*?)`", r"\\fB\1\\fP", text)
    return re.sub(r"[\w{},\[\]]*[\w}\]](?=\(\d?\))|\b(NV)?SHMEM\w+", r"\\fB\g<0>\\fP", text)


def natural(name: str) -> List[str]:
    return [part.zfill(3) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def literal(text: str) -> List[str]:
    return [".PP", ".in +4n", ".EX", escape(text.expandtabs(4)), ".EE", ".in", ".nh"]


def paragraph(block: str) -> List[str]:
    if block.startswith("  "):
        return literal(re.sub(r"^  ", "", block, flags=re.MULTILINE))
    if block.startswith("- "):
        return [line for item in block[2:].split("\n- ") for line in (r".IP \(bu 3", prose(item))]
    return [".PP", prose(block)]


def declaration(prototype: Prototype) -> str:
    lines = [f"{prototype.result}{prototype.name}("]
    for param in prototype.params:
        if len(lines[-1] + param) + 2 > WIDTH:
            lines[-1:] = [lines[-1].rstrip(), " " * 8]
        lines[-1] += param + ", "
    text = escape("\n".join(lines)[:-2] + ");")
    return text.replace(prototype.name + "(", rf"\fB{prototype.name}\fP(")


def param_names(comment: Comment) -> List[str]:
    names = [re.findall(r"(\w+)(?:\)\(|$)", param)[:1] for form in comment.forms
             for param in form.prototype.params if param != "void"]
    return list(dict.fromkeys(name for found in names for name in found))


class Page:
    def __init__(self, opening: Comment, manual: "Manual") -> None:
        self.manual = manual
        self.common = manual.common
        self.comments = [opening]
        self.name, _, section = opening.title.rstrip(")").partition("(")
        self.section = "7" if section == "7" else SUFFIX
        self.file = f"{self.name}.{self.section}"
        self.summary = opening.summary.rstrip(".")

    def prototypes(self) -> List[Prototype]:
        return [form.prototype for form in self.forms()]

    def forms(self) -> List[Form]:
        return [form for comment in self.comments for form in comment.forms]

    def generics(self) -> List[str]:
        """No generic name selects a 16-bit floating type, and each selects long or ulong."""
        names = [re.sub(r"_u?long_", "_", name) for form in self.forms() for name in form.routines
                 if re.search(r"_u?long_", name)]
        return [name for name in dict.fromkeys(names) if name in self.manual.headers.generics]

    def names(self) -> List[str]:
        names = self.generics()
        for comment in self.comments:
            routines = [name for form in comment.forms for name, known in form.routines.items()
                        if not name.startswith("nvshmemx_") or
                        known.get("TYPE", "int") in LINKED_TYPES]
            names += routines
            if comment.header.name == "routines.h":
                names += ["p" + name for name in routines]
            names += [name for pattern in comment.patterns("Names") for name in expand(pattern)]
        return list(dict.fromkeys([self.name, *names]))

    def legend(self, key: str) -> List[str]:
        """What TYPE, SIZE or OP stands for, in each routine where that differs."""
        values: Dict[str, Dict[str, None]] = {}
        for form in self.forms():
            stem = re.sub(r"^(nv)?shmemx?_(ctx_)?(TYPE_)?|_(nbi|on_stream|by_group|warp|block)$",
                          "", form.prototype.name)
            for known in [known for known in form.routines.values() if key in known]:
                name = stem.replace("OP", known.get("OP", "")) if key == "TYPE" else stem
                values.setdefault(name, {})[known[key]] = None
        users: Dict[str, List[str]] = {}
        for name, found in values.items():
            users.setdefault(", ".join(sorted(found, key=natural)), []).append(name)
        lines = []
        for choices, names in users.items():
            where = f"In {', '.join(names)}: " if len(users) > 1 else ""
            lines += [".PP", prose(f"{where}@{key} is one of {choices}.")]
        return lines

    def synopsis(self) -> List[str]:
        if not self.prototypes():
            return []
        source = self.comments[0].header
        header = (source.name if source in CUDA else
                  "shmem.h" if source.name == "routines.h" else "shmemx.h")
        lines = [".SH SYNOPSIS", ".nf", f".B #include <{header}>", ".PP"]
        lines += map(declaration, self.prototypes())
        lines += [".fi"]
        if self.generics():
            names = ", ".join(f"{name}()" for name in self.generics())
            has_ctx = any("_ctx_" in prototype.name for prototype in self.prototypes())
            lines += [".PP", prose(f"The generic names take the same arguments, "
                                   f"{'with or without @ctx, ' * has_ctx}"
                                   f"and pick @TYPE by themselves: {names}.")]
        return lines

    def describe(self, comment: Comment, told: Set[str]) -> List[str]:
        """@told has the arguments that the page has described so far."""
        args = list(comment.args)
        told |= comment.documented()
        for names, meaning in self.common.args:
            wanted = set(re.findall(r"\w+", names))
            if wanted <= set(param_names(comment)) and not wanted & told:
                args.append((names, meaning))
                told |= wanted
        if "Arguments" not in comment.labelled:
            for name in [name for name in param_names(comment) if name not in told]:
                complain(comment, f"@{name} is not described")
        lines = [line for block in comment.text for line in paragraph(block)]
        for names, meaning in args:
            lines += [".TP", prose(names), prose(meaning)]
        if "Arguments" in comment.labelled:
            lines += [".PP", "Arguments: " + prose(comment.labelled["Arguments"])]
        return lines

    def description(self) -> List[str]:
        lines = [".SH DESCRIPTION", *(line for block in self.common.text
                                      for line in paragraph(block))]
        told: Set[str] = set()
        for comment in self.comments:
            if comment.kind == "routine":
                lines += [".SS " + escape(comment.title), prose(comment.summary)]
            elif comment.kind == "topic":
                lines += [".SH " + comment.title.upper()]
            lines += self.describe(comment, told)
            if comment.kind == "routine":
                for label in [label for label in SECTIONS if label in comment.labelled]:
                    lines += [".PP", f".B {SECTIONS[label].capitalize()}:",
                              prose(comment.labelled[label])]
            if ("Return" not in comment.labelled and
                    not all(form.prototype.result.endswith("void ") for form in comment.forms)):
                complain(comment, "what it returns is not described")
        opening = self.comments[0]
        for label in [label for label in SECTIONS if label in opening.labelled]:
            lines += [".SH " + SECTIONS[label], prose(opening.labelled[label])]
        return lines

    def types(self, text: str) -> List[str]:
        lines = self.legend("TYPE") + self.legend("SIZE") + self.legend("OP")
        for comment in self.manual.headers.comments:
            name = comment.title.replace("struct ", "")
            if comment.kind == "type" and re.search(rf"\b{name}\b", text):
                lines += [".SS " + comment.title, prose(comment.summary),
                          *literal(comment.definition), *self.describe(comment, set())]
        return [".SH TYPES", *lines] if lines else []

    def see_also(self) -> List[str]:
        cited = []
        for comment in self.comments:
            for item in re.split(r", (?=\w+[(/])", comment.labelled.get("See", "")):
                name = item[:-2] if item.endswith("()") else ""
                if name and name not in self.manual.links:
                    complain(comment, f"it cites {item}, which has no page")
                cited += [f"{name}(3)" if name else item] * bool(item)
        cited = ["shmemdev(7)"] * (self.section != "7") + cited
        return [".SH SEE ALSO", prose(", ".join(cited))]

    def render(self, version: str, date: str) -> str:
        titles = [name for name in self.names()
                  if name == self.name or name in self.manual.headers.generics or
                  name in [prototype.name for prototype in self.prototypes()]]
        lines = [r'.\" Generated from ' + str(self.comments[0].header),
                 f'.TH {self.name} {self.section} {date} "shmemdev {version}" " "',
                 ".nh", ".ad l", ".SH NAME",
                 ", ".join(titles[:8]) + r" \- " + escape(self.summary)]
        lines += self.synopsis() + self.description()
        if self.section == "7":
            lines += self.manual.index()
        else:
            lines += self.types("\n".join(lines))
        text = "\n".join(lines + self.see_also()) + "\n"
        return re.sub(r"^(\.S[HS] .*\n)\.PP\n", r"\1", text, flags=re.MULTILINE)


class Manual:
    def __init__(self, headers: Headers) -> None:
        self.headers = headers
        self.common = next(found for found in headers.comments if found.title == "Common arguments")
        self.pages: List[Page] = []
        for comment in headers.comments:
            if comment.title == self.common.title:
                self.common = comment  # for the pages that follow, which also open with its text
            elif comment.kind != "type":
                self.add(comment)
        self.links: Dict[str, Page] = {}
        for page in [page for page in self.pages if page.section == SUFFIX]:
            for name in page.names():
                if self.links.setdefault(name, page) is not page:
                    complain(page.comments[0], f"{name} is on the page {self.links[name].name} too")

    def add(self, comment: Comment) -> None:
        for pattern in comment.patterns("Routines"):
            forms = [self.headers.form(comment.header, name) for name in expand(pattern)]
            comment.forms += [form for form in forms if form]
            if not any(forms):
                complain(comment, f"the header declares no {pattern}")
        if comment.kind == "page":
            self.pages.append(Page(comment, self))
        elif self.pages and self.pages[-1].comments[0].header == comment.header:
            self.pages[-1].comments.append(comment)
        else:
            # A header that opens no page has one under the name of its first routine.
            name = re.sub(r"\W.*", "", comment.title)
            self.add(Comment(comment.header, f"DOC: {name}(3) - {comment.summary}", ""))
            self.pages[-1].comments.append(comment)

    def index(self) -> List[str]:
        lines = [".SH PAGES", ".PD 0"]
        for page in sorted(self.pages, key=lambda page: (page.name.startswith("nvshmem"),
                                                         page.name.startswith("shmemx"))):
            if page.section == SUFFIX:
                lines += [".TP 30", prose(f"{page.name}(3)"), prose(page.summary)]
        return [*lines, ".PD"]


def main(folder: Path, version: str, compiler: List[str]) -> None:
    manual = Manual(Headers(compiler))
    released = re.findall(r"^ -- .*>  (.*)", Path("debian/changelog").read_text(), re.MULTILINE)[0]
    date = email.utils.parsedate_to_datetime(released).strftime("%Y-%m-%d")
    for section in "man3", "man7":
        (folder / section).mkdir(parents=True)
    for name, page in manual.links.items():
        if name != page.name:
            (folder / "man3" / f"{name}.{SUFFIX}").symlink_to(page.file)
    # The overview comes last, as make takes it for all.
    for page in sorted(manual.pages, key=lambda page: page.section):
        (folder / f"man{page.section[0]}" / page.file).write_text(page.render(version, date))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
