"""Code that a user names: `package.module:name`, `file.py:name`, or a module or file alone."""

import ast
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from musicbench.errors import InputError
from musicbench.files import checksum, digest


def load_code(name: str) -> Any:
    """As with `python -m`, the working folder is searched too."""
    place, attribute = name, ""
    if ":" in name and not name.endswith(".py"):
        place, _, attribute = name.rpartition(":")
    try:
        if place.endswith(".py"):
            module = _from_file(Path(place).expanduser().absolute())
        else:
            _search(Path.cwd())
            module = importlib.import_module(place)
        return reduce(getattr, filter(None, attribute.split(".")), module)
    except Exception as error:
        raise InputError(f"Cannot load {name}: {type(error).__name__}: {error}") from error


def source_hash(thing: Any) -> str:
    """Of the module that defines it, and of all that it imports from its package or folder."""
    module = thing if isinstance(thing, ModuleType) else sys.modules.get(thing.__module__)
    first = Path(getattr(module, "__file__", None) or "")
    if first.suffix != ".py" or not first.is_file():  # typed into a notebook
        return ""
    package = [*filter(None, (getattr(module, "__package__", None) or "").split("."))]
    root = first.parents[len(package)]
    limit = root.joinpath(*package[:1]) if root.name == "site-packages" else root
    waiting, found = [first], {}
    while waiting:
        file = waiting.pop()
        is_ours = file.is_relative_to(Path(__file__).parent)
        if file not in found and file.is_relative_to(limit) and file.is_file() and not is_ours:
            found[file] = checksum(file)
            waiting += _imported_by(file, root)
    return digest(sorted(found.values()))


def _imported_by(file: Path, root: Path) -> Iterator[Path]:
    """The files that its imports would be, if they lay below `root`."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level = getattr(node, "level", 0)
            for alias in node.names:
                place = file.parents[level - 1] if level else root
                for part in filter(
                    None, f"{getattr(node, 'module', '') or ''}.{alias.name}".split(".")
                ):
                    place /= part
                    yield from (place.with_suffix(".py"), place / "__init__.py")


def _from_file(path: Path) -> ModuleType:
    """Run once for each state of the file, so that an edit counts within one process too."""
    name = f"{path.stem}_{digest(str(path), checksum(path))[:8]}"
    if name not in sys.modules:
        _search(path.parent)
        spec: Any = importlib.util.spec_from_file_location(name, path)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:  # not through the loader, whose bytecode outlives an edit within the same second
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _search(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
