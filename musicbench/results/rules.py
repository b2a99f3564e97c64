"""The TOML file of tolerances and floors that `check` may be given."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from musicbench.errors import BadFile, reading, unknown
from musicbench.formats.text import read_text
from musicbench.results.record import Result


class Rule(BaseModel):
    """Naming a metric gates it. An empty rule leaves its limit to the statistics."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, strict=True)

    tolerance: float | None = Field(default=None, ge=0, le=1)
    floor: float | None = Field(default=None, le=1)
    ceiling: float | None = None


def read_rules(path: Path, results: Mapping[str, Result]) -> dict[str, dict[str, Rule]]:
    """The rules for each of these benchmarks, by metric. A benchmark's table refines its task's.

    A rule that could apply to nothing is refused: a misspelt one would gate nothing, silently.
    """
    with reading(path, 'TOML; a name with a slash needs quotes, as in ["tempo/gtzan"]'):
        content = tomllib.loads(read_text(path))
    try:
        tables = TypeAdapter(dict[str, dict[str, Rule]]).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        example = "Write: accuracy1 = { tolerance = 0.02, floor = 0.8 }"
        raise BadFile(path, f"{place}: {first['msg']}. {example}") from None

    rules: dict[str, dict[str, Rule]] = {name: {} for name in results}
    for scope in sorted(tables, key=lambda scope: "/" in scope):
        covered = {name: each for name, each in results.items() if scope in (name, each.task)}
        if not covered:
            scopes = [*results, *(each.task for each in results.values())]
            raise BadFile(path, str(unknown("benchmark", scope, scopes)))
        for metric, rule in tables[scope].items():
            having = [name for name, each in covered.items() if metric in each.metrics]
            if not having:
                metrics = [name for each in covered.values() for name in each.metrics]
                raise BadFile(path, str(unknown(f"{scope} metric", metric, metrics)))
            _check_side(path, metric, rule, covered[having[0]].direction(metric))
            for name in having:
                general = rules[name].get(metric, Rule())
                rules[name][metric] = general.model_copy(update=rule.model_dump(exclude_unset=True))
    return rules


def _check_side(path: Path, metric: str, rule: Rule, direction: int) -> None:
    if direction < 0 and rule.floor is not None:
        raise BadFile(path, f"{metric} is better when lower, so it takes a ceiling, not a floor.")
    if direction > 0 and rule.ceiling is not None:
        raise BadFile(path, f"{metric} is better when higher, so it takes a floor, not a ceiling.")
