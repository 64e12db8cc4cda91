"""A user's own Keras model, and our layers among stock ones."""

import pickle

import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_mpcnn import InputError, Matcher, layers
from keras_mpcnn.runtime.onnx_engine import open_session
from tests.support import class_pairs, graded_pairs, python

PAIRS = [*(row[:2] for row in graded_pairs(20, 4)), ("", "a dog"), ("Café 😀", "dog " * 200)]


def inputs():
    return [keras.Input((None,), dtype="int32") for _ in range(2)]


def ours_and_stock(embedding, classes):
    a, b = inputs()
    words = embedding(layers.StackTexts()(a, b))
    matches = layers.MatchChannels()(words)
    views = layers.HolisticConvolution(8)(words, matches)
    means = [keras.layers.GlobalAveragePooling1D()(embedding(ids)) for ids in (a, b)]
    parts = [layers.VerticalComparison()(views), layers.Coverage()(words, matches)]
    features = keras.layers.Concatenate()([*parts, means[0] * means[1] * 0.1])
    hidden = keras.layers.Dropout(0.1)(keras.layers.Dense(16, "relu")(features))
    return keras.Model([a, b], keras.layers.Dense(classes, "softmax")(hidden))


@pytest.mark.slow
def test_it_trains_exports_and_scores_without_its_function(vectors, tmp_path):
    train, dev = (class_pairs(n, ["no", "yes"], seed) for seed, n in enumerate((400, 200)))
    matcher = Matcher(vectors=vectors, build=ours_and_stock, epochs=3, learning_rate=0.01)
    matcher.fit(train, dev).save(folder := tmp_path / "mine")
    assert matcher.metrics["dev"]["accuracy"] > 0.85
    expected, (text_a, text_b) = matcher.predict(PAIRS), map(list, zip(*PAIRS, strict=True))
    whole = Matcher.load(folder, build=ours_and_stock)
    whole.export(tmp_path / "mine.keras")
    for scores in (
        open_session(folder / "model.onnx").run(None, {"text_a": text_a, "text_b": text_b})[0],
        pickle.loads(pickle.dumps(matcher)).predict(PAIRS),
        whole.model([whole.tokenize(text_a), whole.tokenize(text_b)])[:, 1],
    ):
        np.testing.assert_allclose(scores, expected, atol=1e-4)

    script = "import sys; sys.modules['keras'] = None; from keras_mpcnn import Matcher\n"
    script += "print(Matcher.load(sys.argv[1]).link(['the dog eats'], ['a', 'The dog eats']))"
    assert "'right_id': 1" in python("-c", script, folder).stdout
    with pytest.raises(InputError, match=r"Matcher.load\(path, build=ours_and_stock\)"):
        Matcher.load(folder).export(tmp_path / "small.onnx", quantize="int8")
    further = Matcher(build=ours_and_stock, epochs=1, learning_rate=1e-9).fit(
        train, dev, init=folder
    )
    np.testing.assert_allclose(further.predict(PAIRS), expected, atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*mask")
@pytest.mark.parametrize(
    ("pooling", "activation", "message"),
    [("Max", "softmax", "reads the padding"), ("Average", None, "does not give 2 probabilities")],
)
def test_a_model_that_would_give_wrong_scores_is_refused(vectors, pooling, activation, message):
    def build(embedding, classes):
        pool = getattr(keras.layers, f"Global{pooling}Pooling1D")()
        both = keras.layers.Concatenate()([pool(embedding(ids)) for ids in given])
        return keras.Model(given, keras.layers.Dense(classes, activation)(both))

    given = inputs()
    with pytest.raises(InputError, match=message):
        Matcher(vectors=vectors, build=build).fit(class_pairs(40, [0, 1]))


@pytest.mark.parametrize("kind", [layers.HolisticConvolution, layers.PerDimensionConvolution])
def test_a_convolution_takes_a_stock_embedding(kind, tmp_path):
    ids, given = np.array([[1, 2, 3, 2], [4, 0, 0, 0]]), keras.Input((None,), dtype="int32")
    stock, ours = keras.layers.Embedding(5, 6, mask_zero=True), layers.TokenEmbedding(5, 6)
    convolution = kind(3, poolings=("max", "mean"))
    keras.Model(given, convolution(stock(given))).save(tmp_path / "model.keras")
    ours.build(ids.shape)
    ours.vectors.assign(stock.embeddings)
    for views in (convolution(stock(ids)), keras.models.load_model(tmp_path / "model.keras")(ids)):
        np.testing.assert_allclose(views, convolution(ours(ids)), atol=1e-6)
    with pytest.raises(TypeError, match="MatchChannels takes the output of TokenEmbedding"):
        layers.MatchChannels()(stock(ids))


def test_tokenizing_inside_a_dataset(similarity):
    matcher, texts = similarity.matcher, [text for pair in PAIRS[-4:] for text in pair]
    dataset = tf.data.Dataset.from_tensor_slices(texts)
    for batches in (
        dataset.batch(8).map(matcher.tokenize),
        dataset.map(matcher.tokenize).padded_batch(8),
    ):
        np.testing.assert_array_equal(next(iter(batches)), matcher.tokenize(texts))
