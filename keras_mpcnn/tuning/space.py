"""What a search or a study varies, from its TOML file. All is checked before any training."""

import math
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from keras_mpcnn.config import DEFAULT_VECTORS, OPTIONS_OF_THE_FRONT_END, Config
from keras_mpcnn.errors import InputError, argument, setting
from keras_mpcnn.presets import Options, configure

DEFAULT_SPACE = Path(__file__).with_name("default_space.toml")

_DEFAULTS: dict[str, Any] = {
    "data": "",
    "vectors": DEFAULT_VECTORS,
    "preset": "default",
    "trials": 10,
    "options": {},
    # The thesis's ranges.
    "vary": {
        "learning_rate": {"min": 1e-4, "max": 1e-3, "log": True},
        "l2": {"min": 1e-5, "max": 1e-3, "log": True},
    },
    "variants": {},
}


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

    if name in {*asdict(Config().data), *OPTIONS_OF_THE_FRONT_END}:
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


@dataclass(frozen=True)
class Variant:
    name: str
    preset: str
    options: Options


@dataclass(frozen=True)
class Study:
    name: str
    data: str
    vectors: str
    trials: int
    options: Options
    vary: Space
    variants: list[Variant]  # the baseline first

    def configurations(self) -> list[dict[str, Any]]:
        """Each trial's seed and drawn options. Adding trials does not change earlier ones."""
        first = int(self.options.get("seed", 0))
        return [
            draw(self.vary, np.random.default_rng(seed)) | {"seed": seed}
            for seed in range(first, first + self.trials)
        ]

    def options_of(self, variant: Variant, configuration: Options) -> dict[str, Any]:
        shared = {name: value for name, value in self.options.items() if name != "seed"}
        return {**configuration, **shared, **variant.options}


def read_study(path: Path, overrides: Options, options: Options) -> Study:
    """`overrides` replace the file's settings, and `options` add to its [options]."""
    table = read_toml(path)
    with located(path):
        for key, value in table.items():
            if key not in _DEFAULTS:
                raise InputError(
                    f"there is no setting {key!r}.\nChoose from {', '.join(_DEFAULTS)}. An option "
                    "for all variants goes under [options]."
                )
            if type(value) is not type(_DEFAULTS[key]):
                raise InputError(f"{key} can't be {value!r}.\nSee the examples in docs/tuning.md.")
        for key in ("data", "vectors"):  # a path in the file is taken from the file's folder
            if table.get(key) and (path.parent / table[key]).exists():
                table[key] = str(path.parent / table[key])
        table = _DEFAULTS | table | dict(overrides)
        if not table["data"]:
            raise InputError(
                'it names no data.\nAdd a line such as data = "pairs.csv", or pass '
                f"{argument('data')}."
            )
        if table["trials"] < 1:
            raise InputError(f"trials is {table['trials']}.\nIt must be at least 1.")
        if not table["variants"] or not all(
            isinstance(v, dict) for v in table["variants"].values()
        ):
            raise InputError(
                "it needs a table [variants.NAME] for each variant.\nPut the baseline first."
            )
        shared, vary = table["options"] | dict(options), parse_space(table["vary"])
        configure(table["preset"], shared)

    variants = []
    for name, changes in table["variants"].items():
        variants.append(Variant(name, str(changes.pop("preset", table["preset"])), changes))
        with located(f"{path}, variant {name!r}"):
            configure(variants[-1].preset, shared | changes)
    return Study(
        path.stem, table["data"], table["vectors"], table["trials"], shared, vary, variants
    )
