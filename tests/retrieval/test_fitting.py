import numpy as np
import pytest

from keras_mpcnn.config import Config
from keras_mpcnn.data import Pairs
from keras_mpcnn.frontends.word_vectors import WordVectors
from keras_mpcnn.retrieval.fitting import AnswerPool, cluster_gradient
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import RARITY, VECTORS
from keras_mpcnn.tasks import Ranking
from keras_mpcnn.text.embedder import StaticEmbedder
from keras_mpcnn.text.examples import Examples
from tests.support import WORDS, ranked_pairs


def translated(questions, seed, tokenizer):
    """Answers that share no word with their queries: each word stands for the next one."""
    meaning = dict(zip(WORDS, [*WORDS[1:], WORDS[0]], strict=True))
    a, b, labels = zip(*ranked_pairs(questions, seed), strict=True)
    b = [" ".join(map(meaning.get, text.split())) for text in b]
    return Examples.of(Pairs(a, b, labels), np.eye(2)[list(labels)], tokenizer)


@pytest.fixture
def embedder(tokenizer):
    vectors = np.random.default_rng(0).normal(size=(tokenizer.size, 16)).astype("float32")
    return StaticEmbedder(tokenizer, vectors, np.full(tokenizer.size, 0.5, "f"))


def test_the_shortlists_gradient_is_that_of_its_loss(tokenizer, embedder):
    pool = AnswerPool.of(translated(6, 0, tokenizer), tokenizer.size, np.arange(60))
    table = embedder.vectors[:60].astype(float)

    def loss(table):
        a, b = (
            x / np.linalg.norm(x, axis=1)[:, None]
            for x in (pool.queries @ table, pool.candidates @ table)
        )
        odds = np.exp(20 * a @ b.T)
        return -sum(
            np.log(row[own].sum() / row.sum()) for row, own in zip(odds, pool.answers, strict=True)
        )

    step = np.random.default_rng(1).normal(0, 1e-6, table.shape)
    change = (loss(table + step) - loss(table - step)) / 2
    assert np.sum(pool.gradient(table) * step) == pytest.approx(change, rel=1e-4)


def test_the_shortlist_learns_what_plain_vectors_miss(tokenizer, embedder):
    train, dev, test = (translated(n, seed, tokenizer) for seed, n in enumerate((300, 40, 40)))
    weights = {VECTORS: embedder.vectors, RARITY: embedder.token_weights}
    model = TrainedModel("default", "random", Config(), Ranking((0, 1)), tokenizer, weights)
    fitted = model.with_weights(WordVectors(model).fitted_to_answers(train, dev))
    vectors = WordVectors(fitted).shortlist_embedder.vectors

    def margin(table):
        cosines = (
            StaticEmbedder(tokenizer, table, embedder.token_weights)
            .cosines(test.a, test.b)
            .reshape(-1, 6)
        )
        return np.mean(cosines[:, 0] - cosines[:, 1:].mean(axis=1))

    assert margin(vectors) > margin(embedder.vectors) + 0.1


def test_the_clusters_gradient_is_that_of_its_loss():
    draw, clusters = np.random.default_rng(0), np.arange(12) % 3
    features, table, direction = (draw.normal(size=shape) for shape in [(12, 5), (5, 4), (5, 4)])

    def loss(table):
        units = features @ table / np.linalg.norm(features @ table, axis=1, keepdims=True)
        centres = np.array([units[clusters == c].mean(axis=0) for c in range(3)])
        logits = 10 * units @ centres.T
        return np.sum(np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(12), clusters])

    slope = (loss(table + 1e-6 * direction) - loss(table - 1e-6 * direction)) / 2e-6
    assert np.sum(cluster_gradient(features, table, clusters) * direction) == pytest.approx(
        slope, 1e-4
    )
