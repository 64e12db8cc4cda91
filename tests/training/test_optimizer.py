import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_mpcnn.config import TrainingConfig
from keras_mpcnn.training.optimizer import FusedAdam


@pytest.mark.parametrize("size", [5, 300_000], ids=["small", "compiled"])
@pytest.mark.parametrize("boost", [1, 3])
def test_it_follows_keras_adamw_and_a_plain_average(size, boost):
    draw = np.random.default_rng(0)
    start = draw.normal(size=size).astype("float32")
    ours, theirs = keras.Variable(start), keras.Variable(start)
    recipe = TrainingConfig(
        learning_rate=0.01, l2=0.5, epsilon=0.04, weight_decay=0.1, averaging=0.2, batch_size=4
    )
    optimizer = FusedAdam(recipe, [(ours, 3)] if boost == 3 else [])
    twin = keras.optimizers.AdamW(0.01 * boost, weight_decay=0.1, epsilon=0.01)
    average = start
    for step in range(5):
        gradient = tf.constant(draw.normal(size=size), tf.float32)
        optimizer.apply([gradient], [ours])
        twin.apply([gradient + 0.5 / 4 * theirs.value], [theirs])
        memory = min(0.2, step / (step + 10))
        average = memory * average + (1 - memory) * theirs.numpy()
    np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-5)
    np.testing.assert_allclose(optimizer.average_of(ours).numpy(), average, atol=1e-5)


def test_warm_up_raises_the_rate_linearly_and_then_holds_it():
    weight, steps = keras.Variable(np.zeros(1, "float32")), []
    optimizer = FusedAdam(TrainingConfig(learning_rate=0.1, l2=0, warmup_steps=4))
    for _ in range(6):
        before = weight.numpy()[0]
        optimizer.apply([tf.ones(1)], [weight])  # with a constant gradient, Adam steps by its rate
        steps.append(before - weight.numpy()[0])
    assert steps == pytest.approx([0.025, 0.05, 0.075, 0.1, 0.1, 0.1], rel=1e-3)
