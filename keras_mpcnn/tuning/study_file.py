"""A study as its TOML file describes it. Every option is checked here, before any training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from keras_mpcnn.config import DEFAULT_VECTORS
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.presets import Options, configure
from keras_mpcnn.tuning.space import Space, draw, located, parse_space, read_toml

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
