"""Going on with a search or a study that an earlier release began."""

from collections.abc import Collection, Mapping
from typing import Any

from keras_mpcnn.config import Config
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.text.alphabet import known_scripts


def options_added_since(saved: Mapping[str, Any], preset: str = "") -> dict[str, Any]:
    """The options that the presets have gained or changed since a run, as they were before."""
    earlier = Config().options() | {"strict_splits": False}
    changed = [] if "window" in saved else ["max_tokens", *["averaging"] * (preset == "lite")]
    return {name: value for name, value in earlier.items() if name in changed or name not in saved}


def remade_since_earlier_releases(
    start: TrainedModel, teacher: str | None, makes_pairs: bool
) -> list[str]:
    """The digests of what earlier releases made in another way from the same input."""
    names = []
    if start.transformer or teacher or known_scripts(start.tokenizer.pieces) != {"LATIN"}:
        names += ["the vectors", "the model of --init", "the teacher", "the teacher's pairs"]
    return names + ["the training data", "the dev data", "the test data"] * makes_pairs


def migrated_fingerprint(
    saved: Mapping[str, Any], current: Mapping[str, Any], remade: Collection[str]
) -> dict[str, Any]:
    """A saved fingerprint, to compare with today's. An earlier `remade` digest is not compared."""
    added = options_added_since(saved)
    stale = [name for name in remade if "strict_splits" in added and saved.get(name)]
    return added | dict(saved) | {name: current.get(name) for name in stale}
