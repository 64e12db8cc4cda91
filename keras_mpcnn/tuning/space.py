"""Options and the values that they may take, as a TOML file gives them."""

import math
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from keras_mpcnn.config import Config
from keras_mpcnn.errors import InputError, setting

DEFAULT_SPACE = Path(__file__).with_name("default_space.toml")


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool

    @property
    def is_whole(self) -> bool:
        return isinstance(self.low, int)


Space = dict[str, Range | list[Any]]


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(
            f"{path}: this can't be read as TOML ({cause}).\nCheck the file."
        ) from error


@contextmanager
def located(place: object) -> Iterator[None]:
    """Prefix any `InputError` raised in this block with `place`, such as a file's name."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def read_space(path: Path) -> Space:
    table = read_toml(path)
    with located(path):
        if not table:
            raise InputError("it names no option.\nAdd a line such as dropout = [0.1, 0.5].")
        return parse_space(table)


def parse_space(table: Mapping[str, Any]) -> Space:
    return {name: _parse_values(name, values) for name, values in table.items()}


def _parse_values(name: str, values: Any) -> Range | list[Any]:
    def checked(value: Any) -> Any:
        return Config().with_options({name: value}).options()[name]

    if name in {*asdict(Config().data), "max_tokens", "context_layers"}:
        raise InputError(
            f"{name} can't vary, because the data is prepared once.\nGive it one value, as in "
            f"{setting(name, 'VALUE')}."
        )
    if isinstance(values, list) and values:
        return list(dict.fromkeys(map(checked, values)))
    if isinstance(values, dict) and values.keys() - {"log"} == {"min", "max"}:
        low, high, log = checked(values["min"]), checked(values["max"]), values.get("log", False)
        if (
            type(low) in (int, float)
            and low < high
            and isinstance(log, bool)
            and (low > 0 or not log)
        ):
            return Range(low, high, log)
    raise InputError(
        f"{name} = {values} is neither a list of values nor a range.\nWrite [0.1, 0.5], or "
        "{ min = 1e-4, max = 1e-3, log = true } with min below max, and above 0 for a log."
    )


def draw(space: Space, random: np.random.Generator) -> dict[str, Any]:
    def one(values: Range | list[Any]) -> Any:
        if isinstance(values, list):
            return values[random.integers(len(values))]
        if values.log:
            value = math.exp(random.uniform(math.log(values.low), math.log(values.high)))
        else:
            value = random.uniform(values.low, values.high)
        return round(value) if values.is_whole else float(f"{value:.4g}")

    return {name: one(values) for name, values in space.items()}
