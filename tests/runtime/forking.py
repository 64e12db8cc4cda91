"""A program for test_forks.py: python forking.py SCENARIO ARGUMENT...

The parent's sessions get several threads on any machine, since only then can a child hang.
"""

import gc
import multiprocessing
import os
import signal
import sys

import numpy as np

from keras_mpcnn import InputError, Matcher

PAIRS = [("the dog eats bread", "a dog eats"), ("red boat", "the man sings")] * 40
matcher: Matcher


def in_a_child(work):
    """Unlike a pool's worker, this child runs all of Python's shutdown."""
    if not (child := os.fork()):
        signal.alarm(120)
        work()
        gc.collect()
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0


def predict(pairs):
    return matcher.predict(pairs)


def check_a_pool():
    expected = predict(PAIRS)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for inherited_or_pickled in (predict, matcher.predict):
            scores = pool.apply_async(inherited_or_pickled, [PAIRS]).get(120)
            np.testing.assert_allclose(scores, expected, atol=1e-4)
        try:
            return pool.apply_async(matcher.explain, ["a", "b"]).get(120)
        except InputError as error:
            return error


def loaded(*folders):
    from fastapi.testclient import TestClient

    from keras_mpcnn.serve import create_app

    in_a_child(lambda: None)
    for folder in folders:
        matcher = Matcher.load(folder, threads=3)
        client = TestClient(create_app(matcher, matcher.index([b for _, b in PAIRS])))

        def answer(client=client):
            return client.post("/search", json={"query": "a dog"}).raise_for_status().json()

        def answers_the_same(expected=answer()):  # noqa: B008
            assert answer() == expected

        in_a_child(lambda: None)
        in_a_child(answers_the_same)
        answers_the_same()


def fitted(data):
    global matcher
    matcher = Matcher(vectors="random", epochs=1, filters=8, hidden_units=8, threads=3).fit(data)
    assert "spawn" in str(check_a_pool())
    in_a_child(lambda: predict(PAIRS))

    before, bias = predict(PAIRS), matcher.model.get_layer("output").bias
    bias.assign(np.arange(bias.shape[0]) * 3.0)
    assert not np.allclose(predict(PAIRS), before, atol=1e-2)
    check_a_pool()

    import tensorflow as tf

    assert tf.config.threading.get_intra_op_parallelism_threads() == 3


if __name__ == "__main__":
    {"loaded": loaded, "fitted": fitted}[sys.argv[1]](*sys.argv[2:])
