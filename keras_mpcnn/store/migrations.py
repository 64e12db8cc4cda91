"""Bringing a model folder of an earlier format up to today's, as it is read."""

from typing import Any

import numpy as np

from keras_mpcnn.store.trained import VECTORS, Weights, fitted_word_vectors

Settings = dict[str, Any]  # the content of config.json


def migrated(settings: Settings, weights: Weights) -> tuple[Settings, Weights]:
    """The folder itself is left as it is, and so are its scores."""
    for step in (_to_format_2, _to_format_3)[settings["format_version"] - 1 :]:
        settings, weights = step(settings, weights)
    return settings, weights


def _to_format_2(settings: Settings, weights: Weights) -> tuple[Settings, Weights]:
    added: Settings = {"revisions": {}, "transformer": None, "matching": {}}
    return added | {"is_untrained": False, "empty_matches_nothing": False} | settings, weights


def _to_format_3(settings: Settings, weights: Weights) -> tuple[Settings, Weights]:
    matching, weights = dict(settings["matching"]), weights | {"learned_pairs": np.empty(0, "u4")}
    threshold = matching.pop("dedupe_threshold", None)
    matching["thresholds"] = {} if threshold is None else {"dedupe": threshold}
    if settings["task"] == "ranking" and not matching.get("blend"):
        matching["blend"] = {"cosine_weight": 15.0}  # these were searched with, and didn't store it
    if "shortlist/ids" in weights:
        ids, vectors = np.asarray(weights.pop("shortlist/ids")), weights["shortlist/vectors"]
        weights |= fitted_word_vectors(ids, vectors, len(weights[VECTORS]))
    return settings | {"matching": matching}, weights
