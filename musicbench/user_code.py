"""Code that a user names: `package.module:name`, `file.py:name`, or a module or file alone."""

import importlib
import importlib.util
import sys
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
    """Of the module that defines it, and of the neighbouring modules that this one draws on."""
    first = thing if isinstance(thing, ModuleType) else sys.modules.get(thing.__module__)
    if not getattr(first, "__file__", None):  # typed into a notebook
        return ""
    start = Path(vars(first)["__file__"])
    root = start.parents[max(0, len((vars(first)["__package__"] or "").split(".")) - 1)]
    waiting, found = [first], {}
    while waiting:
        module = waiting.pop()
        file = Path(getattr(module, "__file__", None) or "")
        is_near = file.is_relative_to(root) and "site-packages" not in file.relative_to(root).parts
        if file.is_file() and is_near and file not in found:
            found[file] = checksum(file)
            waiting += filter(None, map(_module_of, list(vars(module).values())))
    return digest(sorted(found.values()))


def _module_of(value: Any) -> ModuleType | None:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    is_ours = not isinstance(name, str) or name.partition(".")[0] == "musicbench"
    return None if is_ours else sys.modules.get(name or "")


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
