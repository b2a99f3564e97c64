"""Code that a user names: `package.module:name`, `file.py:name`, or a module or file alone.

The files in `MUSICBENCH_PLUGINS` are imported as modules below this one. So any process that
inherits the variable can unpickle their classes, and their names can shadow no other module.
"""

import ast
import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator
from functools import cache, reduce
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from musicbench.errors import InputError
from musicbench.files import checksum, digest

T = TypeVar("T")
PLUGINS = "MUSICBENCH_PLUGINS"
__path__: list[str] = []  # lets modules lie below this one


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
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cannot load {name}: {type(error).__name__}: {error}") from error


def cached_by_plug_ins(work_out: Callable[[], T]) -> Callable[[], T]:
    """As `cache`, but a notebook may set the variable at any time."""
    remembered = cache(lambda named: work_out())
    return lambda: remembered(os.environ.get(PLUGINS, ""))


@cached_by_plug_ins
def plug_in_files() -> list[Path]:
    named = filter(None, os.environ.get(PLUGINS, "").split(os.pathsep))
    return list(dict.fromkeys(Path(each).expanduser().resolve() for each in named))


def plug_in_module(file: Path) -> str:
    return f"{__name__}.plug_in_{digest(str(file))[:8]}"


def is_ours(thing: Any) -> bool:
    """Whether musicbench itself defines this class."""
    module = thing.__module__
    return module.startswith("musicbench.") and not module.startswith(f"{__name__}.")


def source_hash(thing: Any) -> str:
    """Of the module that defines it, and of all that it imports from its package or folder."""
    module = thing if isinstance(thing, ModuleType) else sys.modules.get(thing.__module__)
    first = Path(getattr(module, "__file__", None) or "")
    if first.suffix != ".py" or not first.is_file():  # typed into a notebook
        return ""
    package = [*filter(None, (getattr(module, "__package__", None) or "").split("."))]
    package = [] if first in plug_in_files() else package
    root = first.parents[len(package)]
    limit = root.joinpath(*package[:1]) if root.name == "site-packages" else root
    waiting, found = [first], {}
    while waiting:
        file = waiting.pop()
        is_theirs = file.is_relative_to(limit) and not file.is_relative_to(Path(__file__).parent)
        if file not in found and is_theirs and file.is_file():
            found[file] = checksum(file)
            waiting += _imported_by(file, root)
    return digest(sorted(found.values()))


def _imported_by(file: Path, root: Path) -> Iterator[Path]:
    """The files that its imports would be, if they lay below `root`."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level = getattr(node, "level", 0)
            module = getattr(node, "module", None) or ""
            for alias in node.names:
                place = file.parents[level - 1] if level else root
                for part in filter(None, f"{module}.{alias.name}".split(".")):
                    place /= part
                    yield from (place.with_suffix(".py"), place / "__init__.py")


def _from_file(path: Path) -> ModuleType:
    """Run once for each state of the file, so that an edit counts within one process too."""
    name = f"{path.stem}_{digest(str(path), checksum(path))[:8]}"
    if name not in sys.modules:
        spec: Any = _spec(name, path)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _spec(name: str, path: Path) -> ModuleSpec | None:
    return importlib.util.spec_from_file_location(name, path, loader=_Loader(name, str(path)))


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        """From the source, since bytecode outlives an edit within the same second."""
        path = Path(self.path)
        _search(path.parent)
        try:
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        except Exception as error:
            raise InputError(f"Cannot load {path}: {type(error).__name__}: {error}") from error


class _PlugInFinder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        files = plug_in_files() if name.startswith(f"{__name__}.") else []
        return next((_spec(name, file) for file in files if plug_in_module(file) == name), None)


def _search(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


sys.meta_path.append(_PlugInFinder())
