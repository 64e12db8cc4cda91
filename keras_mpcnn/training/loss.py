"""One loss for all tasks: KL divergence from the targets, plus a softmax over each ranked group.

With one-hot targets the divergence is the cross-entropy.
"""

from typing import Any

import numpy as np
from keras import ops


def loss_inputs(targets: np.ndarray, groups: np.ndarray, rows_per_group: float) -> np.ndarray:
    """What `pair_loss` takes: each row's targets, its group and its weight in that group.

    A group's relevant rows share a weight of `rows_per_group`, so that the mean over rows counts
    each group once. With 0, rows are not ranked.
    """
    relevant = targets[:, -1]
    share = relevant / np.maximum(np.bincount(groups, relevant)[groups], 1)
    return np.column_stack([targets, groups, share * rows_per_group]).astype(np.float32)


def pair_loss(loss_targets: Any, logits: Any, squared_error: float = 0.0) -> Any:
    targets, groups, weights = loss_targets[:, :-2], loss_targets[:, -2], loss_targets[:, -1]
    log_targets = ops.log(ops.maximum(targets, 1e-12))
    divergence = ops.sum(targets * (log_targets - ops.log_softmax(logits)), axis=1)
    if squared_error:
        grades = ops.arange(logits.shape[1], dtype="float32")
        error = ops.sum((ops.softmax(logits) - targets) * grades, axis=1)
        divergence += squared_error * ops.square(error)
    odds = logits[:, -1] - logits[:, 0]
    is_rival = ops.equal(groups[:, None], groups[None, :])
    rivals = ops.logsumexp(ops.where(is_rival, odds[None, :], -1e9), axis=1)
    return divergence + weights * (rivals - odds)
