"""What follows the last epoch: the threshold, the baseline, the metrics and the shortlist."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from keras_mpcnn._utils.messages import log
from keras_mpcnn.errors import argument
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.prepare import Prepared
from keras_mpcnn.store.matching import Matching
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks import Ranking
from keras_mpcnn.tasks.baseline import fit_baseline
from keras_mpcnn.tasks.thresholds import precision_curve
from keras_mpcnn.training.blend_fitting import fit_blend
from keras_mpcnn.training.cross_validation import held_out_predictions
from keras_mpcnn.training.shortlist_fitting import fit_shortlist


def finish(model: KerasModel, prepared: Prepared) -> KerasModel:
    """Complete a model that `train` returned. This is the one look at the test set."""
    calibrate(model, prepared)
    _fit_search(model, prepared)
    model.trained = replace(
        model.trained, metrics=_measure(model, prepared) | model.trained.metrics
    )
    _advise(model.trained)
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


def _fit_search(model: KerasModel, prepared: Prepared) -> None:
    """Fit the shortlist and the score of `search` and `link`, and remember the columns."""
    trained, train, dev = model.trained, prepared.train, prepared.dev
    if isinstance(trained.task, Ranking) and not trained.transformer:
        shortlist = fit_shortlist(trained.static_shortlist, train, dev)
        model.trained = replace(trained, shortlist_weights=shortlist)
    blend = fit_blend(model.scorer, train.pairs, dev.pairs)
    matching = Matching(dict(train.pairs.columns), blend and asdict(blend))
    model.trained = replace(model.trained, matching=matching)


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


def _advise(trained: TrainedModel) -> None:
    if trained.transformer or not trained.metrics["dev"]:
        return
    main = next(iter(trained.metrics["dev"]))
    lowest, baseline = trained.metrics["intervals"]["dev"][main][0], trained.metrics["baseline"]
    if None not in (lowest, baseline["dev"][main]) and baseline["dev"][main] >= lowest:
        log.info(
            f"On dev the model is not clearly better than the baseline. If its texts must be "
            f"understood and not only compared, try {argument('preset', 'accurate')}, which reads "
            "them with a transformer."
        )
