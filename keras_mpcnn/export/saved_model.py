"""The SavedModel, whose `serving_default` has the names of the ONNX file."""

from pathlib import Path

import tensorflow as tf

from keras_mpcnn.export.serving import from_stacked_ids, named_outputs
from keras_mpcnn.export.tf_tokenizer import TensorFlowTokenizer
from keras_mpcnn.modeling.keras_scorer import KerasScorer


def write_saved_model(scorer: KerasScorer, path: Path, takes_text: bool) -> None:
    module = tf.Module()
    module.weights = [variable.value for variable in scorer.model.variables]

    def from_text(text_a: tf.Tensor, text_b: tf.Tensor) -> dict[str, tf.Tensor]:
        texts = tf.reshape(tf.stack([text_a, text_b]), [-1])  # stack refuses unequal lengths
        return named_outputs(network(module.tokenizer(texts)), scorer.task)

    def from_ids(ids_a: tf.Tensor, ids_b: tf.Tensor) -> dict[str, tf.Tensor]:
        return named_outputs(scorer.model([ids_a, ids_b]), scorer.task)

    if takes_text:
        module.tokenizer = TensorFlowTokenizer(scorer.tokenizer)
        network = from_stacked_ids(scorer.model)
        signature = [tf.TensorSpec((None,), tf.string, name) for name in ("text_a", "text_b")]
    else:
        signature = [tf.TensorSpec((None, None), tf.int32, name) for name in ("ids_a", "ids_b")]
    module.serve = tf.function(from_text if takes_text else from_ids, signature, autograph=False)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    try:
        tf.saved_model.save(module, str(path), {"serving_default": module.serve}, options)
    except tf.errors.OpError as error:  # a full disk, for one
        raise OSError(error.message.strip().splitlines()[-1]) from error
