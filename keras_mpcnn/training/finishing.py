"""What follows the last epoch: the calibration, the thresholds, the baseline and the metrics."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from keras_mpcnn._utils.formatting import without_nan
from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs
from keras_mpcnn.errors import argument
from keras_mpcnn.frontends import FrontEnd
from keras_mpcnn.jobs.leaks import learned_after
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.prepare.preparation import Prepared
from keras_mpcnn.presets import FEW_LABELS
from keras_mpcnn.store.trained import Matching
from keras_mpcnn.tasks.evaluation import evaluate, warn_of_weak_result
from keras_mpcnn.tasks.fitting import baseline_probabilities
from keras_mpcnn.tasks.thresholds import precision_curve
from keras_mpcnn.training.calibration import calibrate
from keras_mpcnn.training.run import Run

_PERFECT = 0.99995  # what is printed as 1.0000


def finish(run: Run, prepared: Prepared, **notes: Any) -> KerasModel:
    """The whole model, with any `notes` among its metrics. This is the one look at the test set."""
    job = prepared.job
    model, held_out = calibrate(run, prepared)
    matching = _matching(job.thresholds(model.scorer, prepared.train, held_out), prepared)

    dev = job.measure(model.scorer, "dev", prepared.dev.pairs)
    model = model.described_by(
        model.trained.with_weights(job.final_weights(model.front_end, model.states))
    )
    test = job.measure(model.scorer, "test", prepared.test)

    results = {name: result for name, result in {"dev": dev, "test": test}.items() if result}
    metrics = _as_metrics(results, prepared.train.pairs) | run.record | notes
    pairs, task = held_out.examples.pairs, model.trained.task
    if pairs and (curve := precision_curve(task, held_out.probabilities, pairs)):
        metrics["precision_curve"] = curve
    if run.folds:
        scores = model.scorer.baseline_scores(held_out.examples.a, held_out.examples.b)
        baseline = baseline_probabilities(task, scores, model.trained.baseline_fit)
        dev = evaluate(task, pairs, held_out.probabilities, baseline)
        metrics["cross_validation"] = {"start": run.folds.start, **dev}
    if dev:
        warn_of_weak_result(pairs.source, dev)
        _advise(model.front_end, prepared, dev)
    if test:
        warn_of_weak_result(prepared.test.source if prepared.test else "The test set", test)

    # A single text counts as a pair with itself.
    learned = learned_after(
        prepared.init, prepared.train.pairs, Pairs(job.learned_texts, job.learned_texts)
    )
    whole = replace(model.trained, matching=matching, metrics=without_nan(metrics), learned=learned)
    return model.described_by(whole).without_states()


def _matching(thresholds: dict[str, float], prepared: Prepared) -> Matching:
    init, matching = prepared.init, prepared.start.matching
    if init and init.matching.blend and init.task.kind == prepared.task.kind:
        thresholds.pop("link", None)  # a blend was fitted to be cut where single pairs are
        return replace(matching, thresholds=thresholds, blend=init.matching.blend)
    return replace(matching, thresholds=thresholds)


def _as_metrics(results: Mapping[str, Mapping[str, Any]], train: Pairs) -> dict[str, Any]:
    def by_split(part: str) -> dict[str, Any]:
        return {name: result[part] for name, result in results.items()}

    return {
        "data": Path(train.source).name,
        "rows": {"train": len(train), **by_split("rows")},
        **({"dev": None, "test": None} | by_split("metrics")),
        "intervals": by_split("intervals"),
        "baseline": by_split("baseline"),
    }


def _advise(front_end: FrontEnd, prepared: Prepared, held_out: Mapping[str, Any]) -> None:
    """Name a better preset: for this task, or because this model is weak or had few labels."""
    main, score = next(iter(held_out["metrics"].items()))
    if score is None or score >= _PERFECT:
        return
    if (better := front_end.better_preset()) and not prepared.teacher:
        log.info(f"{better[1]}. To compare, train with {argument('preset', better[0])}.")
        return
    if not front_end.stronger_preset:
        return
    stronger, labels = argument("preset", front_end.stronger_preset), len(prepared.train.pairs)
    lowest, baseline = held_out["intervals"][main][0], held_out["baseline"][main]
    if None not in (lowest, baseline) and baseline >= lowest:
        log.info(
            "On held-out data the model is not clearly better than the baseline. If its texts must "
            f"be understood and not only compared, try {stronger}, which reads them with a "
            "transformer."
        )
    if labels < FEW_LABELS and (prepared.distillation or not prepared.teacher):
        teacher = (
            f" For this fast model a teacher would help: pass {argument('teacher', 'minilm')}, and "
            f"any more texts of this kind as {argument('unlabelled')}."
        )
        log.info(
            f"With only {labels:,} labelled pairs, a model that starts from {stronger} should do "
            f"better.{'' if prepared.init or prepared.teacher else teacher}"
        )
