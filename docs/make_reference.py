"""Write docs/reference.md from the docstrings of all public names. A test checks that it is up to date."""

import ast
import importlib
import importlib.util
import inspect
import itertools
from collections.abc import Iterator
from pathlib import Path

PAGE = Path(__file__).with_name("reference.md")
MODULES = ("loopengine", "loopengine.plugin", "loopengine.physics", "loopengine.envs", "loopengine.testing")
GIVEN = (("loopengine.core.brain", "Request"), ("loopengine.attaching", "Minds"))
"""Classes that users meet but never import."""
HEAD = """# Python reference

Every public name, by module. [Writing a plugin](plugins.md) says what each module is for, and
[Concepts](concepts.md) defines the words. `python docs/make_reference.py` writes this page from the docstrings.
"""
Definition = tuple[ast.stmt, str]
"""A statement, and the docstring in it or under it."""


def definitions(body: list[ast.stmt]) -> dict[str, Definition]:
    found: dict[str, Definition] = {}
    for node, below in itertools.pairwise([*body, None]):
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            found.setdefault(node.name, (node, ast.get_docstring(node) or ""))
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if isinstance(target, ast.Tuple):
                continue
            text = (
                getattr(getattr(below, "value", None), "value", None) if isinstance(below, ast.Expr) else None
            )
            found.setdefault(
                ast.unparse(target), (node, inspect.cleandoc(text) if isinstance(text, str) else "")
            )
    return found


def find(module: str, name: str) -> Definition:
    """Follow imports to where a name is defined."""
    spec = importlib.util.find_spec(module)
    tree = ast.parse(Path(spec.origin).read_text("utf-8"))
    if own := definitions(tree.body).get(name):
        return own
    source = next(
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and any(alias.name == name for alias in node.names)
    )
    return find(importlib.util.resolve_name("." * source.level + (source.module or ""), spec.parent), name)


def signature(name: str, node: ast.stmt) -> str:
    if isinstance(node, ast.FunctionDef):
        returns = f" -> {ast.unparse(node.returns)}" if node.returns and node.name != "__init__" else ""
        if any(ast.unparse(decorator).endswith("property") for decorator in node.decorator_list):
            return name + returns.replace(" ->", ":")
        arguments = ast.unparse(node.args).removeprefix("self").removeprefix("cls").removeprefix(", ")
        on_class = any(ast.unparse(decorator) == "classmethod" for decorator in node.decorator_list)
        return f"{'classmethod ' if on_class else ''}{name}({arguments}){returns}"
    if isinstance(node, ast.ClassDef):
        constructor = definitions(node.body).get("__init__")
        return signature(name, constructor[0]) if constructor else name
    text = ast.unparse(node)
    return name if text.startswith("self.") or len(text) > 100 else text


def members(node: ast.ClassDef) -> Iterator[tuple[str, Definition]]:
    own = definitions(node.body)
    yield from own.items()
    if "__init__" in own:
        attributes = definitions(own["__init__"][0].body).items()
        yield from (
            (name.removeprefix("self."), one)
            for name, one in attributes
            if name.startswith("self.") and one[1]
        )


def entry(module: str, name: str) -> str:
    node, text = find(module, name)
    lines, form = [f"### {name}", ""], signature(name, node)
    if form != name:
        lines += [f"`{form}`", ""]
    lines += [text, ""]
    for member, (inner, said) in members(node) if isinstance(node, ast.ClassDef) else ():
        if not member.startswith("_"):
            lines.append(f"- `{signature(member, inner)}`" + (f": {' '.join(said.split())}" if said else ""))
    return "\n".join(lines).rstrip() + "\n"


def public_names(module: str) -> list[str]:
    loaded = importlib.import_module(module)
    own = definitions(ast.parse(inspect.getsource(loaded)).body)
    return getattr(loaded, "__all__", None) or [name for name in own if not name.startswith("_")]


def page() -> str:
    parts = [HEAD]
    for module in MODULES:
        parts += [
            f"## {module}\n",
            *(entry(module, name) for name in public_names(module)),
        ]
    parts += ["## Objects that you are given\n", *itertools.starmap(entry, GIVEN)]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
