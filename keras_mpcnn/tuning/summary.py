"""The statistics of a paired study."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

Values = Sequence[float | None]  # one for each trial, and None where it diverged


_RANGES = {"pearson": (-1, 1), "spearman": (-1, 1), "mse": (0, math.inf)}  # the rest are shares


def summarize(runs: dict[str, list[dict[str, Any]]], split: str) -> list[dict[str, Any]]:
    """Compare each variant with the first: on `split` as `metrics`, and on dev as `dev`."""
    names = next(run["dev"] for its_runs in runs.values() for run in its_runs if run["dev"])

    def values(variant: str, part: str, metric: str) -> Values:
        return [run[part] and run[part][metric] for run in runs[variant]]

    def on(part: str, variant: str) -> dict[str, Any]:
        baseline = next(iter(runs))
        return {
            m: paired(values(variant, part, m), values(baseline, part, m), _RANGES.get(m, (0, 1)))
            for m in names
        }

    return [
        {
            "name": variant,
            "parameters": its_runs[0]["parameters"],
            "diverged": sum(not run["dev"] for run in its_runs),
            "metrics": on(split, variant),
            "dev": on("dev", variant),
        }
        for variant, its_runs in runs.items()
    ]


def paired(
    values: Values, baseline: Values, limits: tuple[float, float] = (-1, 1)
) -> dict[str, Any]:
    """The mean, its 95% t-interval within `limits`, and the median difference from the baseline."""
    converged = [value for value in values if value is not None]
    changes = [
        v - b for v, b in zip(values, baseline, strict=True) if v is not None and b is not None
    ]
    mean, interval = float(np.mean(converged)) if converged else None, None
    if len(converged) > 1:
        reach = (
            stats.t.ppf(0.975, len(converged) - 1)
            * np.std(converged, ddof=1)
            / len(converged) ** 0.5
        )
        interval = np.clip([mean - reach, mean + reach], *limits).tolist()
    delta = float(np.median(changes)) if changes else None
    return {"values": list(values), "mean": mean, "interval": interval, "delta": delta}
