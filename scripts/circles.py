"""Fails if files under src/ use each other in a circle. A name that a module re-exports is traced to its file."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

Module = tuple[str, ...]
SOURCE = Path(__file__).parent.parent / "src"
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


def main() -> None:
    try:
        graphlib.TopologicalSorter({module: dependencies(module) for module in CODE}).prepare()
    except graphlib.CycleError as error:
        circle = " uses ".join("::".join(module) for module in reversed(error.args[1]))
        sys.exit(f"These files form a circle: {circle}")


if __name__ == "__main__":
    main()
