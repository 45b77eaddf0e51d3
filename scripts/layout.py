"""Holds src/ to the layout in docs/architecture.md. A name that a module re-exports is traced to its file.

No files use each other in a circle, no module uses one on a higher floor, and neither `analysis` nor `report` asks
what kind of job a run had.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

Module = tuple[str, ...]
SOURCE = Path(__file__).parent.parent / "src"
ARCHITECTURE = SOURCE.parent / "docs" / "architecture.md"
KIND_OF_JOB = re.compile(r"(settings(\(\))?|header(\(\))?)\s*\.(rows|tasks|task\(\))|RowSettings|TaskSettings")
USE = re.compile(r"(pub(?:\(\w+\))? )?use ([^;]+);")
PATH = re.compile(r"(?<![:\w])[a-z_]+(?:::\w+)+")
INNERMOST_GROUP = re.compile(r"([\w:]*)\{([^{}]*)\}")


def modules() -> dict[Module, str]:
    """Each file's code, without comments and tests."""
    found = {}
    for file in SOURCE.rglob("*.rs"):
        parts = file.relative_to(SOURCE).with_suffix("").parts
        if not any(part.endswith("tests") for part in parts):
            code = file.read_text().split("#[cfg(test)]\nmod tests {")[0]
            found[tuple(part for part in parts if part not in ("mod", "lib"))] = re.sub(r"//.*", "", code)
    return found


CODE = modules()


def flattened(tree: str) -> list[str]:
    """`a::{b, c}` gives `a::b` and `a::c`."""
    tree = re.sub(r"\s+as \w+|\s", "", tree)
    while group := INNERMOST_GROUP.search(tree):
        paths = ",".join(group[1] + name for name in group[2].split(",") if name)
        tree = tree[: group.start()] + paths + tree[group.end() :]
    return tree.split(",")


def uses(module: Module, *, public: bool) -> Iterator[str]:
    for visibility, tree in USE.findall(CODE[module]):
        if bool(visibility) == public:
            yield from flattened(tree)


def home(module: Module, path: str) -> Module | None:
    """The file that defines what `path` means in `module`, unless that is in another crate."""
    names = path.split("::")
    if names[0] not in ("crate", "super") and (*module, names[0]) not in CODE:
        return None
    for name in names:
        if name == "crate":
            module = ()
        elif name == "super":
            module = module[:-1]
        elif (*module, name) in CODE:
            module = (*module, name)
        else:
            return exporter(module, name) or module
    return module


def exporter(module: Module, name: str) -> Module | None:
    for path in uses(module, public=True):
        if path.endswith(f"::{name}"):
            return home(module, path)
        inner = home(module, path.removesuffix("::*")) if path.endswith("::*") else None
        if inner and re.search(rf"(struct|enum|type|fn|const) {name}\b", CODE[inner]):
            return inner
    return None


def dependencies(module: Module) -> set[Module]:
    paths = [*uses(module, public=False), *PATH.findall(USE.sub("", CODE[module]))]
    homes = (home(module, path) for path in paths)
    return {other for other in homes if other is not None and other != module}


def floors() -> dict[Module, int]:
    rows = re.findall(r"^\| (\d) \| (.*?) \|", ARCHITECTURE.read_text(), re.MULTILINE)
    return {tuple(name.split("::")): int(floor) for floor, names in rows for name in re.findall("`(.*?)`", names)}


FLOORS = floors()


def floor(module: Module) -> int | None:
    """`None` for a file that only lists modules of several floors."""
    prefixes = (module[:length] for length in range(len(module), 0, -1))
    return next((FLOORS[prefix] for prefix in prefixes if prefix in FLOORS), None)


def problems() -> Iterator[str]:
    used = {module: dependencies(module) for module in CODE}
    try:
        graphlib.TopologicalSorter(used).prepare()
    except graphlib.CycleError as error:
        yield "These files form a circle: " + " uses ".join("::".join(module) for module in reversed(error.args[1]))
    for module, others in sorted(used.items()):
        name = "::".join(module)
        for other in sorted(others):
            if (floor(other) or 0) > (floor(module) or 0):
                yield f"{name} uses {'::'.join(other)}, which is on a higher floor."
        if module[:1] in (("analysis",), ("report",)) and KIND_OF_JOB.search(CODE[module]):
            yield f"{name} asks what kind of job it was. Read the table of results, or a field of `Job`."


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or 0)
