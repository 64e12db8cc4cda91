"""Fitting a model's probabilities, threshold and baseline to pairs that it did not train on."""

from dataclasses import replace

import numpy as np

from keras_mpcnn.jobs.trial_run import HeldOut
from keras_mpcnn.layers.calibration import likeness
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.prepare.preparation import Prepared
from keras_mpcnn.store.weights import CALIBRATION, CODE_PENALTY
from keras_mpcnn.tasks.fitting import fit_baseline
from keras_mpcnn.tasks.metrics import logit
from keras_mpcnn.text.examples import Examples
from keras_mpcnn.training.long_texts import focused
from keras_mpcnn.training.run import Run

# A normal prior on the slope, the shift, the gain and the cosine's weight. It decides what the
# pairs don't show, such as the gain where few of them are very alike.
_PRIOR, _PRIOR_SPREADS = np.array([1.0, 0.0, 12.0, 0.0]), np.array([0.5, 1.0, 2.0, 1.0])
_LEAST_SLOPE = 0.1  # the network's order stays
_SURE = 9.0  # in log-odds. Beyond this a rule may have set the probability, so it says no more


def calibrate(run: Run, prepared: Prepared) -> tuple[KerasModel, HeldOut]:
    """The calibrated model, and the pairs that it was fitted to, with their new probabilities."""
    model, dev = run.model, prepared.dev
    examples, probabilities = (
        run.folds.held_out if run.folds else (dev, model.scorer.probabilities_of_ids(dev.a, dev.b))
    )
    trained = model.trained
    if not prepared.train.pairs:
        return model, HeldOut(examples, probabilities)
    if CALIBRATION in trained.weights and len(set(examples.targets[:, 1])) != 1:
        by_cosine = prepared.job.cosine_weight(model.front_end) * (CODE_PENALTY in trained.weights)
        kernel, probabilities = _fit_layer(model, examples, probabilities, by_cosine)
        trained = trained.with_weights({CALIBRATION: kernel})
    task = trained.task
    if examples.pairs:
        task = task.with_fitted_threshold(probabilities, examples.pairs)
    # With nothing held out the baseline is fitted to the training pairs. It can't overfit them.
    known = examples if examples.pairs else prepared.train
    fit = fit_baseline(task, model.scorer.baseline_scores(known.a, known.b), known.pairs)
    calibrated = replace(trained, task=task, baseline_fit=fit)
    return model.described_by(calibrated), HeldOut(examples, probabilities)


def _fit_layer(
    model: KerasModel, held_out: Examples, probabilities: np.ndarray, by_cosine: float
) -> tuple[np.ndarray, np.ndarray]:
    """The kernel of `layers.Calibration`, and what it makes of these probabilities.

    With no pairs, the kernel is the prior.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    odds, signs = logit(probabilities[:, 1]), 2 * held_out.targets[:, 1] - 1
    # An answer need not be like its question, nor a contradiction like what it contradicts.
    has_gain = CODE_PENALTY in model.trained.weights and model.trained.task.kind == "binary"
    cosines, alike = np.zeros((2, len(odds)))
    if held_out.pairs and (has_gain or by_cosine):
        cosines, alike = _cosines_and_likeness(model, focused(held_out, model.trained), odds)
    features = np.column_stack([odds, np.ones_like(odds), alike, cosines])
    bounded = features.clip(-_SURE, _SURE)
    # The shift offsets the cosine of an even match, which is about a half.
    prior = _PRIOR * [1, 1, has_gain, 1] + by_cosine * np.array([0, -0.5, 0, 1])

    def loss(kernel: np.ndarray) -> float:
        penalty = np.sum(((kernel - prior) / _PRIOR_SPREADS) ** 2) / 2
        return float(np.logaddexp(0, -signs * (bounded @ kernel)).sum() + penalty)

    bounds = [(_LEAST_SLOPE, None), (None, None), (0, None if has_gain else 0), (by_cosine,) * 2]
    kernel = minimize(loss, prior, bounds=bounds).x
    # A copy and an empty text have their score for certain.
    positive = np.where(probabilities.all(axis=1), expit(features @ kernel), probabilities[:, 1])
    return kernel.astype(np.float32), np.column_stack([1 - positive, positive]).astype(np.float32)


def _cosines_and_likeness(model: KerasModel, pairs: Examples, odds: np.ndarray) -> np.ndarray:
    if model.trained.has_fitted_cosine:
        embedder = model.scorer.shortlist_embedder
    else:
        embedder = model.front_end.unfitted_embedder(model.states)
    cosines = embedder.cosines(pairs.a, pairs.b).astype(np.float32)
    overlaps = model.spelling_overlaps(pairs.a, pairs.b).ravel()
    return np.array([cosines, likeness(odds.astype(np.float32), cosines, overlaps)])
