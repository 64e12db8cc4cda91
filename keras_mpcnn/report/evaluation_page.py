"""The page of `mpcnn report`: an evaluation, with plots and the worst errors."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keras_mpcnn.data import Label, Pairs
from keras_mpcnn.data.table import Provenance
from keras_mpcnn.frontends import front_end_of
from keras_mpcnn.report import plots
from keras_mpcnn.report.page import Page, render
from keras_mpcnn.report.plots import as_image_source
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.tasks import Binary, Multiclass, Ranking, Similarity
from keras_mpcnn.tasks.evaluation import evaluate
from keras_mpcnn.tasks.metrics import calibration_error
from keras_mpcnn.tasks.ranking import rows_by_group

_ERRORS_SHOWN = 20


class _PairError(NamedTuple):
    row: int
    text_a: str
    text_b: str
    label: Label
    score: float
    predicted: Label | None = None


class _QueryError(NamedTuple):
    query: str
    first: tuple[str, float, int]  # the candidate that came first, its score and its row
    right: tuple[str, float, int]  # the same for the best-placed right answer
    rank: int
    candidates: int


@dataclass(frozen=True)
class _Details:
    """The part of the page that depends on the task."""

    figures: plots.Plots
    worst: list[_PairError] | list[_QueryError]
    errors: int  # how many there are in all
    out_of: int
    confusion: list[list[int]] | None = None
    is_rescaled: bool = False  # whether the scores were moved onto the labels' scale


def evaluation_page(scorer: Scorer, pairs: Pairs) -> Page:
    """Evaluate a model on labelled pairs. The page's `data` is what `evaluate` returns."""
    trained, task = scorer.trained, scorer.task
    probabilities, baseline = scorer.model_and_baseline(pairs)
    if isinstance(task, Similarity):
        details = _similarity(task, pairs, probabilities)
    elif isinstance(task, Ranking):
        details = _ranking(task, pairs, probabilities, baseline)
    else:
        assert isinstance(task, Multiclass)
        details = _classes(task, pairs, probabilities)
    reliability, error = {}, None
    if isinstance(task, Binary) and task.has_both_classes(pairs):
        outcomes = task.scores(probabilities), task.classes(pairs)
        reliability, error = plots.reliability(*outcomes), calibration_error(*outcomes)
    texts = [*pairs.text_a, *pairs.text_b]
    where = pairs.provenance or Provenance(range(1, len(pairs) + 1))
    return render(
        "evaluation.html",
        dict(evaluate(task, pairs, probabilities, baseline)),
        trained=trained,
        baseline_description=front_end_of(trained).baseline_description,
        source=pairs.source.rpartition("/")[2],  # a page is passed around: no folders
        details=details,
        row_numbers=where.rows,
        unit=where.unit,
        plots=_images(details.figures),
        reliability=_images(reliability),
        calibration_error=error,
        curves=_images(plots.learning_curves(trained.metrics)),
        cut=sum(map(trained.readability.is_cut, texts)),
        foreign=sum(map(trained.readability.is_foreign, texts)),
    )


def _images(figures: plots.Plots) -> dict[str, str]:
    return {description: as_image_source(figure) for description, figure in figures.items()}


def _similarity(task: Similarity, pairs: Pairs, probabilities: np.ndarray) -> _Details:
    scores, labels = task.outcomes(probabilities, pairs).T
    low, high = task.score_range
    is_rescaled = max(low - labels.min(), labels.max() - high) > (high - low) / 10
    if is_rescaled:  # or else the "worst errors" would just be the highest labels
        line = np.column_stack([scores, np.ones_like(scores)])
        scores = line @ np.linalg.lstsq(line, labels)[0]
    wrong = np.argsort(-np.abs(scores - labels), kind="stable")
    worst = [
        _PairError(row, pairs.text_a[row], pairs.text_b[row], f"{labels[row]:g}", scores[row])
        for row in wrong[:_ERRORS_SHOWN]
    ]
    figures = plots.scatter(scores, labels)
    return _Details(figures, worst, len(wrong), len(pairs), is_rescaled=is_rescaled)


def _classes(task: Multiclass, pairs: Pairs, probabilities: np.ndarray) -> _Details:
    actual, predicted = task.classes(pairs), task.decide(probabilities)
    scores, labels = task.scores(probabilities), task.labels
    confusion = np.zeros((len(labels), len(labels)), np.int64)
    np.add.at(confusion, (actual, predicted), 1)
    wrong = np.flatnonzero(actual != predicted)
    most_confident = wrong[np.argsort(probabilities[wrong, actual[wrong]], kind="stable")]
    worst = [
        _PairError(
            r, pairs.text_a[r], pairs.text_b[r], labels[actual[r]], scores[r], labels[predicted[r]]
        )
        for r in most_confident[:_ERRORS_SHOWN]
    ]
    curves = {}
    if isinstance(task, Binary) and task.has_both_classes(pairs):
        curves = plots.precision_recall(scores, actual, task.threshold)
    return _Details(curves, worst, len(wrong), len(pairs), confusion.tolist())


def _ranking(
    task: Ranking, pairs: Pairs, probabilities: np.ndarray, baseline: np.ndarray
) -> _Details:
    relevant = task.classes(pairs)
    groups = [rows for rows in rows_by_group(pairs) if relevant[rows].any()]

    def ordered(scores: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """Each query's rows, best first, and its first right answer's rank, last among any ties."""
        orders = [rows[np.lexsort((relevant[rows], -scores[rows]))] for rows in groups]
        return orders, np.array([relevant[order].argmax() + 1 for order in orders])

    scores = task.scores(probabilities)
    orders, ranks = ordered(scores)
    errors = int(np.sum(ranks > 1))
    worst = []
    for group in np.argsort(-ranks, kind="stable")[: min(_ERRORS_SHOWN, errors)]:
        order, rank = orders[group], ranks[group]
        first, right = ((pairs.text_b[row], scores[row], row) for row in order[[0, rank - 1]])
        worst.append(_QueryError(pairs.text_a[order[0]], first, right, rank, len(order)))
    figures = plots.ranks(ranks, ordered(task.scores(baseline))[1])
    return _Details(figures, worst, errors, len(groups))
