"""What is known of a task, a model or a dataset before its code runs.

A class states this in its attributes. They are read from its source, since importing takes seconds.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any

NAME = re.compile(r"[a-z0-9][a-z0-9_-]*")
ATTRIBUTES_OF_CODE = "scored_by", "figures", "model_figures", "extras", "taught_by"
LISTS = "tasks", "figures", "teaches"


@dataclass(frozen=True)
class TaskEntry:
    scorer: str  # a `Scorer`
    figures: tuple[str, ...]  # each draws a result's predictions against its references
    module: str  # a `Task`, the LightningModule
    default_model: str
    model_figures: str | None = None  # draws more, from the task that has just been tested
    takes_any_label: bool = False  # or only those that it trained on
    teaches: tuple[str, ...] = ()  # other tasks that its loss also trains, if the model has them
    extras: Mapping[str, str] = field(default_factory=dict)  # what else `predict` writes: `Extra`s


@dataclass(frozen=True)
class ModelEntry:
    module: str  # an `nn.Module`, see `musicbench.models`
    tasks: tuple[str, ...]
    about: str
    taught_by: str | Mapping[str, str] | None = None  # a `Task` in place of the usual; or by task
    trains: bool = True  # or it is tested as it comes, and needs no training data


@dataclass(frozen=True)
class Declaration:
    """A class that states a `name`."""

    module: str
    class_name: str
    attributes: Mapping[str, ast.expr]

    @property
    def kind(self) -> str:
        if self.attributes.keys() & {"scored_by", "default_model"}:
            return "tasks"
        return "models" if self.attributes.keys() & {"tasks", "window"} else "datasets"

    @property
    def name(self) -> str:
        name = self._value("name")
        if not (isinstance(name, str) and NAME.fullmatch(name)):
            raise ValueError("its `name` must be of small letters, digits, - and _")
        return name

    @property
    def entry(self) -> Any:
        """A dataset's is its `module:Class`. Raises `ValueError` with what is amiss."""
        given: dict[str, Any] = {"module": f"{self.module}:{self.class_name}"}
        if self.kind == "datasets":
            if "about" not in self.attributes:
                raise ValueError("it states no `about`")
            return given["module"]
        if self.kind == "tasks":
            given |= {"scorer": self._value("scored_by"), "figures": ()}
        form = TaskEntry if self.kind == "tasks" else ModelEntry
        for each in fields(form):
            is_needed = each.default is each.default_factory is MISSING and each.name not in given
            if is_needed or (each.name in self.attributes and each.name != "module"):
                given[each.name] = self._value(each.name)
        return form(**given)

    def _value(self, attribute: str) -> Any:
        if attribute not in self.attributes:
            raise ValueError(f"it states no `{attribute}`")
        node = self.attributes[attribute]
        if attribute in ATTRIBUTES_OF_CODE:
            node = _Qualified(self.module).visit(node)
        try:
            value = ast.literal_eval(node)
        except ValueError:
            raise ValueError(f"its `{attribute}` must be written out, not computed") from None
        if attribute in LISTS and not isinstance(value, tuple | list):
            raise ValueError(f"its `{attribute}` must be a tuple or a list")
        return tuple(value) if attribute in LISTS else value


class _Qualified(ast.NodeTransformer):
    """Turns each name that a module defines or imports into the text `module:name`."""

    def __init__(self, module: str) -> None:
        self.module = module

    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(f"{self.module}:{node.id}")


def declared_in(file: Path, module: str) -> Iterator[Declaration]:
    for node in ast.parse(file.read_bytes(), file.name).body:
        if isinstance(node, ast.ClassDef) and "name" in (stated := dict(_attributes(node))):
            yield Declaration(module, node.name, stated)


def _attributes(definition: ast.ClassDef) -> Iterator[tuple[str, ast.expr]]:
    for line in definition.body:
        match line:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                yield from zip(map(ast.unparse, targets), values, strict=False)
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                yield name, value
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                yield name, value
