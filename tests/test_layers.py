"""Imports point one way, as docs/architecture.md lays out."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter

from support import ROOT

SOURCE = ROOT / "src" / "stopwise"
LAYERS = """
    arrays messages errors progress presentable output numerics priors rule models evidence engines
    notation settings catalog data study planning auditing monitoring bandit views commands
    web cli __main__
""".split()  # noqa: SIM905
MUTUAL = {("presentable", "views")}
"""A result names its view's type."""


def layer_of(parts):
    """The bandit package has views and commands, which count among those layers."""
    return parts[1] if parts[1:2] and parts[1] in ("views", "commands") else parts[0]


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module == "stopwise":
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("stopwise."):
            yield layer_of(node.module.split(".")[1:])


def test_no_layer_imports_a_later_one():
    imports = {
        (layer_of(path.relative_to(SOURCE).with_suffix("").parts), layer)
        for path in SOURCE.rglob("*.py")
        for layer in imported_layers(path)
    }
    assert {(a, b) for a, b in imports if LAYERS.index(b) > LAYERS.index(a)} == MUTUAL


def imported_modules(path):
    """Yield every module that a file imports, in functions and for types too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("stopwise"):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in MODULES else node.module


MODULES = {
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
}


def test_there_is_no_import_circle():
    TopologicalSorter({name: set(imported_modules(p)) for name, p in MODULES.items()}).prepare()


def public_names(path):
    """Yield the classes, types and constants that a module defines and does not keep private."""
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign) and not re.match(
            "TypeVar|ParamSpec", ast.unparse(node.value)
        ):
            yield from (x.id for x in ast.walk(node.targets[0]) if isinstance(x, ast.Name))


def test_each_name_has_one_meaning():
    names = Counter(name for path in MODULES.values() for name in {*public_names(path)})
    assert [name for name, count in names.items() if count > 1 and name[0].isupper()] == []
