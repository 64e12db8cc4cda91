import numpy as np
import pytest

from keras_mpcnn.frontends.bi_encoder import cosine_threshold


class Crowded:
    """Random embeddings, any two of which have about this cosine."""

    def __init__(self, cosine):
        self.cosine = cosine

    def embed(self, texts):
        own = np.random.default_rng(0).normal(size=(len(texts), 4000)) / np.sqrt(4000)
        return np.c_[own * np.sqrt(1 - self.cosine), np.full(len(texts), np.sqrt(self.cosine))]


@pytest.mark.parametrize(("unrelated", "threshold"), [(0, 0.8), (0.8, 0.96)])
@pytest.mark.parametrize("count", [1, 500])
def test_the_threshold_follows_the_cosine_of_unrelated_texts(unrelated, threshold, count):
    texts = [f"text {number}" for number in range(count)]
    assert cosine_threshold(Crowded(unrelated), texts) == pytest.approx(threshold, abs=0.005)
