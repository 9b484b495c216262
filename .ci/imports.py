"""Check that the runtime's imports run one way.

A file may import from its own row of the table in ARCHITECTURE.md and from the rows below it, and
no files may import each other in a circle. A name counts as coming from the file that defines it,
whatever re-exports it passes through. Test code is exempt.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

Name = tuple[str, ...]

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|r(\#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL
)
# As rustfmt lays them out, a test module ends with a brace in the first column.
TEST_MODULE = re.compile(
    r"^#\[cfg\(test\)\]\n(#\[path[^\n]*\n)?(pub\S* )?mod \w+(;| \{.*?^\})", re.MULTILINE | re.DOTALL
)
INLINE_MODULE = re.compile(r"^(?:pub\S* )?mod \w+ \{.*?^\}", re.MULTILINE | re.DOTALL)
MODULE = re.compile(r"^(?:pub\S* )?mod (\w+);", re.MULTILINE)
USE = re.compile(r"\b(pub(?:\([^)]*\))? )?use ([\w:]+(?:\{[^;]*\}|\*| as \w+)?);")
VISIBILITY = re.compile(r"pub\(in [^)]*\)")
# What follows `$crate` is expanded in a user's crate.
PATH = re.compile(r"(?<![\w:.$])\w+(?:::\w+)*")
ROW = re.compile(r"^\| (`[^|]+`) \|", re.MULTILINE)


@dataclass
class Module:
    file: Path
    imported: dict[str, Name]
    """What each name that a `use` brings in stands for."""
    used: set[Name]
    """The paths in its code and in its private `use`s. A re-export alone is no use."""


def expand(tree: str) -> Iterator[tuple[str, Name]]:
    """Each name that a `use` tree brings in, with its path."""
    prefixes: list[Name] = [()]
    for item, end in re.findall(r"([^{},]*)([{},]|$)", tree):
        path, _, alias = item.strip().partition(" as ")
        whole = prefixes[-1] + tuple(filter(None, path.split("::")))
        if end == "{":
            prefixes.append(whole)
        elif path:
            whole = whole[:-1] if path == "self" else whole
            yield alias or whole[-1], whole
        if end == "}":
            prefixes.pop()


def read(name: Name, file: Path) -> Iterator[tuple[Name, Module]]:
    """A module and those below it."""
    code = TEST_MODULE.sub("", COMMENT_OR_LITERAL.sub('""', file.read_text()))
    code = INLINE_MODULE.sub(lambda found: re.sub(r"(?<!::)super::", "self::", found[0]), code)
    module = Module(file, {}, set())
    for public, tree in USE.findall(code):
        for alias, path in expand(tree):
            module.imported[alias] = path
            if not public:
                module.used.add(path)
    # A word alone is a use only if it names a type or a constant, since a variable may be named
    # like a module.
    paths = PATH.findall(VISIBILITY.sub("", MODULE.sub("", USE.sub("", code))))
    module.used |= {tuple(path.split("::")) for path in paths if "::" in path or path[0].isupper()}
    yield name, module
    folder = file.parent if file.stem in ("lib", "mod") else file.with_suffix("")
    for child in MODULE.findall(code):
        single = folder / f"{child}.rs"
        yield from read((*name, child), single if single.exists() else folder / child / "mod.rs")


def home(modules: dict[Name, Module], within: Name, path: Name) -> Name | None:
    """The module that defines what `path` names, or `None` for another crate's."""
    for index, word in enumerate(path):
        target = modules[within].imported.get(word)
        if word in ("crate", "self", "super"):
            within = {"crate": (), "self": within, "super": within[:-1]}[word]
        elif (*within, word) in modules:
            within = (*within, word)
        elif target and target[0] != word:
            return home(modules, within, target + path[index + 1 :])
        else:
            return within if index else None
    return within


def problems(source: Path, rows: list[list[str]]) -> Iterator[str]:
    modules = dict(read((), source / "lib.rs"))
    files = {name: module.file.relative_to(source).as_posix() for name, module in modules.items()}
    rank = {prefix: index for index, row in enumerate(rows) for prefix in row}

    def row_of(file: str) -> int | None:
        return rank.get(max(filter(file.startswith, rank), key=len, default=""))

    imports: dict[str, set[str]] = {}
    for name, module in modules.items():
        homes = {home(modules, name, path) for path in module.used} - {name}
        imports[files[name]] = {files[found] for found in homes if found is not None}
    for file, imported in imports.items():
        own = row_of(file)
        if own is None:
            yield f"{file} is in no row"
            continue
        for other in sorted(imported):
            if (theirs := row_of(other)) is not None and theirs < own:
                yield f"{file} imports {other}, which is in a row above it"
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        yield "these import each other: " + " -> ".join(reversed(error.args[1]))


def main(repository: Path) -> None:
    section = (repository / "ARCHITECTURE.md").read_text().partition("## The runtime's modules")[2]
    cells = ROW.findall(section.partition("\n## ")[0])
    rows = [re.findall(r"`([^`]+)`", cell) for cell in cells]
    if found := list(problems(repository / "mcp-runtime/src", rows)):
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main(Path(__file__).resolve().parent.parent)
