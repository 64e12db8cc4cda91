"""Bringing a model folder of an earlier format up to today's, as it is read."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from keras_mpcnn.store.weights import (
    FITTED_VECTORS,
    LEARNED_PAIRS,
    VECTORS,
    Weights,
    fitted_word_vectors,
)

Settings = dict[str, Any]  # the content of config.json


def migrated(settings: Settings, weights: Weights) -> tuple[Settings, Weights]:
    """The folder itself is left as it is, and so are its scores."""
    for step in (_to_format_2, _to_format_3)[settings["format_version"] - 1 :]:
        settings, weights = step(settings, weights)
    return settings, weights


def _to_format_2(settings: Settings, weights: Weights) -> tuple[Settings, Weights]:
    added: Settings = {"revisions": {}, "transformer": None, "matching": {}}
    return added | {"is_untrained": False} | settings, weights


def _to_format_3(settings: Settings, weights: Weights) -> tuple[Settings, Weights]:
    matching, weights = dict(settings["matching"]), weights | {LEARNED_PAIRS: np.empty(0, "u4")}
    threshold = matching.pop("dedupe_threshold", None)
    matching["thresholds"] = {} if threshold is None else {"dedupe": threshold}
    if settings["task"] == "ranking" and not matching.get("blend"):
        matching["blend"] = {"cosine_weight": 15.0}  # these were searched with, and didn't store it
    if "shortlist/ids" in weights:
        ids, vectors = np.asarray(weights.pop("shortlist/ids")), weights[FITTED_VECTORS]
        weights |= fitted_word_vectors(ids, vectors, len(weights[VECTORS]))
    return settings | {"matching": matching}, weights


def migrated_metrics(metrics: dict[str, Any]) -> dict[str, Any]:
    """Format 1 did not count the pairs behind a precision. These are the fewest that fit it."""
    curve = metrics.get("precision_curve", [])
    if all("pairs" in point for point in curve):
        return metrics
    hits = [point["recall"] for point in curve]  # both are shares of the positives
    passed = [point["recall"] / point["precision"] for point in curve]
    rows = metrics["rows"]["dev"]
    positives = math.lcm(*(Fraction(s).limit_denominator(rows).denominator for s in hits + passed))
    counted = [p | {"pairs": round(s * positives)} for p, s in zip(curve, passed, strict=True)]
    return metrics | {"precision_curve": counted}
