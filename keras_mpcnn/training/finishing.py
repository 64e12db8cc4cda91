"""What follows the last epoch: the threshold, the baseline, the metrics and the shortlist."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.prepare import Prepared
from keras_mpcnn.search.index import cosine_weight
from keras_mpcnn.tasks.baseline import fit_baseline
from keras_mpcnn.tasks.thresholds import precision_curve
from keras_mpcnn.training.cross_validation import held_out_predictions
from keras_mpcnn.training.shortlist_fitting import fit_shortlist


def finish(model: KerasModel, prepared: Prepared) -> KerasModel:
    """Complete a model that `train` returned. This is the one look at the test set."""
    calibrate(model, prepared)
    trained, shortlist = model.trained, {}
    if cosine_weight(trained.task) and not trained.transformer:
        shortlist = fit_shortlist(trained.static_shortlist, prepared.train, prepared.dev)
    metrics = _measure(model, prepared) | trained.metrics
    model.trained = replace(trained, shortlist_weights=shortlist, metrics=metrics)
    return model


def calibrate(model: KerasModel, prepared: Prepared) -> None:
    """Fit the model's threshold and its baseline to pairs that it did not train on."""
    if model.trained.is_untrained:
        return
    held_out, probabilities = held_out_predictions(model, prepared)
    task = model.trained.task.with_fitted_threshold(probabilities, held_out.pairs)
    cosines = model.scorer.baseline_embedder.cosines(held_out.a, held_out.b)
    fit = fit_baseline(task, cosines, held_out.pairs)
    model.trained = replace(model.trained, task=task, baseline_fit=fit)


def _measure(model: KerasModel, prepared: Prepared) -> dict[str, Any]:
    scorer, train, dev = model.scorer, prepared.train.pairs, prepared.dev
    splits = {"dev": dev.pairs, "test": prepared.test}
    results = {name: dict(scorer.evaluate(pairs)) for name, pairs in splits.items() if pairs}

    def by_split(part: str) -> dict[str, Any]:
        return {name: result[part] for name, result in results.items()}

    held_out, probabilities = held_out_predictions(model, prepared)
    curve = precision_curve(scorer.task, probabilities, held_out.pairs)
    return {
        "data": Path(train.source).name,
        "rows": {"train": len(train), **by_split("rows")},
        **(dict.fromkeys(splits) | by_split("metrics")),
        "intervals": by_split("intervals"),
        "baseline": by_split("baseline"),
        **({"precision_curve": curve} if curve else {}),
    }
