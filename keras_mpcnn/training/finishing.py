"""What follows the last epoch: the calibration, the thresholds, the baseline and the metrics."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs
from keras_mpcnn.errors import argument
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.prepare import Examples, Prepared
from keras_mpcnn.prepare.leaks import learned_after
from keras_mpcnn.prepare.routing import Routing
from keras_mpcnn.presets import FEW_LABELS
from keras_mpcnn.search.evaluation import measure_routing
from keras_mpcnn.store.matching import Matching
from keras_mpcnn.store.trained import CALIBRATION, SHORTLIST, TrainedModel
from keras_mpcnn.tasks.baseline import baseline_probabilities, fit_baseline
from keras_mpcnn.tasks.evaluation import Evaluation, evaluate, warn_of_weak_result
from keras_mpcnn.tasks.thresholds import precision_curve
from keras_mpcnn.training.cluster_fitting import fit_to_clusters
from keras_mpcnn.training.cross_validation import held_out_predictions
from keras_mpcnn.training.job_thresholds import fit_job_thresholds
from keras_mpcnn.training.probability_fitting import fit_calibration

_PERFECT = 0.99995  # what is printed as 1.0000


def finish(model: KerasModel, prepared: Prepared) -> KerasModel:
    """Complete a model that `train` returned. This is the one look at the test set."""
    held_out, probabilities = calibrate(model, prepared)
    matching = _matching(model, prepared, held_out, probabilities)
    model.trained = replace(model.trained, matching=matching)

    results = {name: model.scorer.evaluate(pairs) for name, pairs in _splits(prepared).items()}
    if prepared.routing:
        for name, routed in _finish_routing(model, prepared.start, prepared.routing).items():
            results[name] = _joined(routed, results.get(name))
    metrics = _as_metrics(results, prepared) | model.trained.metrics
    if curve := precision_curve(model.trained.task, probabilities, held_out.pairs):
        metrics["precision_curve"] = curve
    if model.out_of_fold:
        metrics["cross_validation"] |= _evaluate_folds(model, held_out, probabilities)
    model.trained = replace(model.trained, metrics=metrics, learned=_learned(prepared))

    if result := metrics.get("cross_validation") or results.get("dev"):
        warn_of_weak_result(held_out.pairs.source, result)
        _advise(prepared, result)
    if prepared.test:
        warn_of_weak_result(prepared.test.source, results["test"])
    return model


def calibrate(model: KerasModel, prepared: Prepared) -> tuple[Examples, np.ndarray]:
    """Fit the model's probabilities, threshold and baseline to pairs that it did not train on.

    Returns those pairs, and their calibrated probabilities.
    """
    held_out, probabilities = held_out_predictions(model, prepared)
    if model.trained.is_untrained:
        return held_out, probabilities
    if CALIBRATION in model.trained.weights and np.ptp(held_out.targets[:, 1]):
        kernel, probabilities = fit_calibration(model, held_out, probabilities)
        model.update({CALIBRATION: kernel})
    task = model.trained.task.with_fitted_threshold(probabilities, held_out.pairs)
    cosines = model.scorer.baseline_embedder.cosines(held_out.a, held_out.b)
    fit = fit_baseline(task, cosines, held_out.pairs)
    model.trained = replace(model.trained, task=task, baseline_fit=fit)
    return held_out, probabilities


def _matching(
    model: KerasModel, prepared: Prepared, held_out: Examples, probabilities: np.ndarray
) -> Matching:
    thresholds = fit_job_thresholds(model.scorer, prepared.train, held_out, probabilities)
    init, columns = prepared.init, model.trained.matching.columns
    if init and init.matching.blend and init.task.kind == prepared.task.kind:
        thresholds.pop("link", None)  # a blend was fitted to be cut where single pairs are
        return Matching(columns, thresholds, init.matching.blend)
    return Matching(columns, thresholds)


def _learned(prepared: Prepared) -> np.ndarray:
    """A router's vectors are fitted to single texts, each of which counts as a pair with itself."""
    texts = prepared.routing.examples.texts if prepared.routing else []
    return learned_after(prepared.init, prepared.train.pairs, Pairs(texts, texts))


def _finish_routing(
    model: KerasModel, start: TrainedModel, routing: Routing
) -> dict[str, Evaluation]:
    """Measure the job without dev's texts, then fit the vectors for search to those too."""
    results = {"dev": measure_routing(model.scorer, routing.dev, routing.train).evaluation()}
    if len(routing.examples) > len(routing.train):
        # From the same start as the first fit, so that the network meets cosines like those.
        weights = {n: w for n, w in model.trained.weights.items() if not n.startswith(SHORTLIST)}
        before = replace(model.trained, weights=weights | start.shortlist_weights)
        model.update(fit_to_clusters(before, model.cached_states, routing.examples))
    if routing.test:
        results["test"] = measure_routing(model.scorer, routing.test, routing.examples).evaluation()
    return results


def _splits(prepared: Prepared) -> dict[str, Pairs]:
    splits = {"dev": prepared.dev.pairs, "test": prepared.test}
    return {name: pairs for name, pairs in splits.items() if pairs}


def _joined(job: Evaluation, pairs: Evaluation | None) -> Evaluation:
    """The job's own metric, and after it those of the pairs that were made from its texts."""
    if pairs is None:
        return job
    return {
        "rows": job["rows"],
        "metrics": job["metrics"] | pairs["metrics"],
        "intervals": job["intervals"] | pairs["intervals"],
        "baseline": job["baseline"] | pairs["baseline"],
    }


def _evaluate_folds(model: KerasModel, examples: Examples, probabilities: np.ndarray) -> Evaluation:
    task, cosines = model.trained.task, model.scorer.baseline_cosines(examples.pairs)
    baseline = baseline_probabilities(task, cosines, model.trained.baseline_fit)
    return evaluate(task, examples.pairs, probabilities, baseline)


def _as_metrics(results: Mapping[str, Mapping[str, Any]], prepared: Prepared) -> dict[str, Any]:
    train = prepared.train.pairs

    def by_split(part: str) -> dict[str, Any]:
        return {name: result[part] for name, result in results.items()}

    return {
        "data": Path(train.source).name,
        "rows": {"train": len(train), **by_split("rows")},
        **({"dev": None, "test": None} | by_split("metrics")),
        "intervals": by_split("intervals"),
        "baseline": by_split("baseline"),
    }


def _advise(prepared: Prepared, held_out: Mapping[str, Any]) -> None:
    """Name the accurate model, if a fast one is weak or had few labels, and could do better."""
    main, score = next(iter(held_out["metrics"].items()))
    if prepared.start.transformer or score is None or score >= _PERFECT:
        return
    accurate, labels = argument("preset", "accurate"), len(prepared.train.pairs)
    lowest, baseline = held_out["intervals"][main][0], held_out["baseline"][main]
    if None not in (lowest, baseline) and baseline >= lowest:
        log.info(
            "On held-out data the model is not clearly better than the baseline. If its texts must "
            f"be understood and not only compared, try {accurate}, which reads them with a "
            "transformer."
        )
    if labels < FEW_LABELS and (prepared.distillation or not prepared.teacher):
        teacher = (
            f" For this fast model a teacher would help: pass {argument('teacher', 'minilm')}, and "
            f"any more texts of this kind as {argument('unlabelled')}."
        )
        log.info(
            f"With only {labels:,} labelled pairs, a model that starts from {accurate} should do "
            f"better.{'' if prepared.init or prepared.teacher else teacher}"
        )
