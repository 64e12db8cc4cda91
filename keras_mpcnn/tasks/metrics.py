"""Metrics over plain arrays. One that is undefined for its input is NaN."""

from collections.abc import Callable

import numpy as np

Metrics = dict[str, float]

# SciPy is imported where it is used: loading it takes longer than all of `mpcnn predict`.


def logit(probabilities: np.ndarray | float, resolution: float = 1e-7) -> np.ndarray:
    """Log-odds. The default resolution is that of a float32 probability near 1."""
    clipped = np.clip(np.asarray(probabilities, np.float64), resolution, 1 - resolution)
    return np.log(clipped / (1 - clipped))


def correlations(scores: np.ndarray, labels: np.ndarray) -> Metrics:
    from scipy.stats import rankdata

    mse = float(np.mean((scores - labels) ** 2))
    if not (np.ptp(scores) > 0 and np.ptp(labels) > 0):
        return {"pearson": np.nan, "spearman": np.nan, "mse": mse}
    # SciPy's own correlations also compute p-values, which would be most of a bootstrap's time.
    both = np.array([scores, labels], np.float64)
    pearson, spearman = np.array([np.corrcoef(both), np.corrcoef(rankdata(both, axis=1))])[:, 0, 1]
    return {"pearson": float(pearson), "spearman": float(spearman), "mse": mse}


def accuracy_and_f1(predicted: np.ndarray, actual: np.ndarray, classes: int) -> Metrics:
    """F1 is that of class 1 where there are two classes, and else the mean over those seen."""
    hits = np.bincount(actual[predicted == actual], minlength=classes)
    sizes = np.bincount(actual, minlength=classes) + np.bincount(predicted, minlength=classes)
    f1 = 2 * hits / np.maximum(sizes, 1)
    return {
        "accuracy": float(hits.sum() / len(actual)),
        "f1": float(f1[1] if classes == 2 else f1[sizes > 0].mean()),
    }


def precision_and_rank(scores: np.ndarray, relevant: np.ndarray) -> tuple[float, float]:
    """One query's average precision and reciprocal rank, as trec_eval defines them.

    Tied candidates get the mean over all their orders, so the order of a file never counts.
    """
    _, tie_of, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    hits = np.bincount(tie_of, weights=relevant)
    above, hits_above = np.cumsum(sizes) - sizes, np.cumsum(hits) - hits
    precision, reciprocal_rank = 0.0, 0.0
    for tie in np.flatnonzero(hits):
        size, found, place = sizes[tie], hits[tie], np.arange(sizes[tie])
        ranks = above[tie] + place + 1
        hits_so_far = hits_above[tie] + 1 + place * (found - 1) / max(size - 1, 1)
        precision += found / size * np.sum(hits_so_far / ranks)
        if not hits_above[tie]:
            chance = np.minimum(found / (size - place), 1)
            all_missed_before = np.cumprod(np.r_[1, 1 - chance[:-1]])
            reciprocal_rank = np.sum(all_missed_before * chance / ranks)
    return float(precision / hits.sum()), float(reciprocal_rank)


def best_threshold(scores: np.ndarray, positive: np.ndarray) -> float:
    """The cut with the highest sum of accuracy and F1, midway in the widest gap that has it."""
    values, value_of, sizes = np.unique(scores, return_inverse=True, return_counts=True)
    if len(values) == 1:
        return float(values[0])
    accepted = len(scores) - np.cumsum(sizes)[:-1]
    hits = positive.sum() - np.cumsum(np.bincount(value_of, weights=positive))[:-1]
    errors = accepted + positive.sum() - 2 * hits
    merits = 2 * hits / (accepted + positive.sum()) - errors / len(scores)
    best = np.argmax(np.diff(values) * np.isclose(merits, merits.max(), rtol=0, atol=1e-9))
    return float(values[best : best + 2].mean(dtype=np.float64))


def best_cut(
    scores: np.ndarray, is_right: np.ndarray, weights: np.ndarray, beta: float = 1.0
) -> float:
    """The cut with the highest weighted F-score, midway between two probabilities.

    A score of -inf is left out. With nothing right, the cut lies above every score. It never lies
    below them all, where nothing is known.
    """
    kept = np.isfinite(scores)
    values, value_of = np.unique(scores[kept], return_inverse=True)
    accepted, hits = (
        np.r_[np.cumsum(np.bincount(value_of, counts[kept])[::-1])[::-1], 0]
        for counts in (weights, weights * is_right)
    )
    best = np.argmax(hits[:-1] / (accepted[:-1] + beta**2 * hits[0])) if hits[0] else len(values)
    return float(np.r_[values.min(initial=1), values, 1][best : best + 2].mean())


def calibration(scores: np.ndarray, positive: np.ndarray, bins: int = 10) -> tuple[np.ndarray, ...]:
    """For each range of probability that has pairs: its mean, share of positives and size."""
    bin_of = np.minimum(scores * bins, bins - 1).astype(np.int64)
    sizes = np.bincount(bin_of)
    means, shares = (np.bincount(bin_of, own)[sizes > 0] for own in (scores, positive))
    return means / sizes[sizes > 0], shares / sizes[sizes > 0], sizes[sizes > 0]


def calibration_error(scores: np.ndarray, positive: np.ndarray) -> float:
    """The expected calibration error: how far a probability is, on average, from what happens."""
    means, shares, sizes = calibration(scores, positive)
    return float(np.average(np.abs(means - shares), weights=sizes))


def precision_and_recall(scores: np.ndarray, positive: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each distinct score, lowest first, and the precision and the recall with it as threshold."""
    values, value_of, sizes = np.unique(scores, return_inverse=True, return_counts=True)
    accepted, hits = (np.cumsum(n[::-1])[::-1] for n in (sizes, np.bincount(value_of, positive)))
    return values, hits / accepted, hits / max(positive.sum(), 1)


def bootstrap_intervals(
    outcomes: np.ndarray, summarize: Callable[[np.ndarray], Metrics]
) -> dict[str, list[float]]:
    """Each metric's 95% percentile interval, from resampling the rows of `outcomes`."""
    random = np.random.default_rng(0)
    # A large set has a narrow interval, which fewer draws place well enough.
    draws = int(np.clip(2_000_000 // len(outcomes), 200, 1000))
    samples = [summarize(random.choice(outcomes, len(outcomes))) for _ in range(draws)]
    intervals = {}
    for name in samples[0]:
        defined = [sample[name] for sample in samples if np.isfinite(sample[name])]
        intervals[name] = np.percentile(defined or [np.nan], [2.5, 97.5]).tolist()
    return intervals
