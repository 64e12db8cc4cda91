"""The page of `mpcnn report`."""

from typing import Any

import numpy as np

from keras_mpcnn.data import Pairs
from keras_mpcnn.report import plots
from keras_mpcnn.report.figures import as_image_source
from keras_mpcnn.report.page import Page, render
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.tasks import Binary, Multiclass, Ranking, Similarity
from keras_mpcnn.tasks.evaluation import evaluate
from keras_mpcnn.tasks.ranking import rows_by_group

_WORST = 20

View = dict[str, Any]  # what the template shows for one kind of task


def evaluation_page(scorer: Scorer, pairs: Pairs) -> Page:
    trained, task, metrics = scorer.trained, scorer.task, scorer.trained.metrics
    probabilities, baseline = scorer.model_and_baseline(pairs)
    if isinstance(task, Similarity):
        view = _similarity(task, pairs, probabilities)
    elif isinstance(task, Ranking):
        view = _ranking(task, pairs, probabilities, baseline)
    else:
        assert isinstance(task, Multiclass)
        view = _classes(task, pairs, probabilities)
    curves = plots.learning_curves(metrics["history"], metrics["best_epoch"])
    return render(
        "evaluation.html",
        dict(evaluate(task, pairs, probabilities, baseline)),
        trained=trained,
        source=pairs.source.rpartition("/")[2],  # a page is passed around: no folders
        curves=as_image_source(curves),
        **({"plot": None, "confusion": None, "worst_pairs": [], "worst_queries": []} | view),
    )


def _similarity(task: Similarity, pairs: Pairs, probabilities: np.ndarray) -> View:
    scores, labels = task.outcomes(probabilities, pairs).T
    worst = np.argsort(-np.abs(scores - labels), kind="stable")[:_WORST]
    return {
        "plot": ("Scores against labels", as_image_source(plots.scatter(scores, labels))),
        "worst_pairs": [
            (pairs.text_a[row], pairs.text_b[row], f"{labels[row]:.4g}", None, scores[row])
            for row in worst
        ],
    }


def _classes(task: Multiclass, pairs: Pairs, probabilities: np.ndarray) -> View:
    actual, predicted = task.classes(pairs), task.decide(probabilities)
    scores, labels = task.scores(probabilities), task.labels
    confusion = np.zeros((len(labels), len(labels)), np.int64)
    np.add.at(confusion, (actual, predicted), 1)
    wrong = np.flatnonzero(actual != predicted)
    worst = wrong[np.argsort(probabilities[wrong, actual[wrong]], kind="stable")][:_WORST]
    view: View = {
        "confusion": confusion.tolist(),
        "worst_pairs": [
            (pairs.text_a[r], pairs.text_b[r], labels[actual[r]], labels[predicted[r]], scores[r])
            for r in worst
        ],
    }
    if isinstance(task, Binary):
        plot = plots.precision_recall(scores, actual, task.threshold)
        view["plot"] = "Precision and recall", as_image_source(plot)
    return view


def _ranking(task: Ranking, pairs: Pairs, probabilities: np.ndarray, baseline: np.ndarray) -> View:
    relevant = task.classes(pairs)
    groups = [rows for rows in rows_by_group(pairs) if relevant[rows].any()]

    def ordered(scores: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """Each group best first, with a tie against the right answer, and that answer's rank."""
        orders = [rows[np.lexsort((relevant[rows], -scores[rows]))] for rows in groups]
        return orders, np.array([relevant[order].argmax() + 1 for order in orders])

    scores = task.scores(probabilities)
    orders, ranks = ordered(scores)
    plot = plots.ranks(ranks, ordered(task.scores(baseline))[1])
    worst = []
    for group in np.argsort(-ranks, kind="stable")[: min(_WORST, np.sum(ranks > 1))]:
        first, right = orders[group][[0, ranks[group] - 1]]
        answers = [(pairs.text_b[row], scores[row]) for row in (first, right)]
        worst.append((pairs.text_a[first], *answers, ranks[group], len(orders[group])))
    return {"plot": ("Ranks", as_image_source(plot)), "worst_queries": worst}
