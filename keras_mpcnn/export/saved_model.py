"""The SavedModel, whose `serving_default` has the names of the ONNX file."""

from pathlib import Path

import tensorflow as tf

from keras_mpcnn.export.tf_tokenizer import TensorFlowTokenizer
from keras_mpcnn.modeling.keras_model import KerasModel, named_outputs


def write_saved_model(source: KerasModel, path: Path, takes_text: bool) -> None:
    module = tf.Module()
    module.weights = [variable.value for variable in source.model.variables]

    def from_text(text_a: tf.Tensor, text_b: tf.Tensor) -> dict[str, tf.Tensor]:
        texts = tf.reshape(tf.stack([text_a, text_b]), [-1])  # stack refuses unequal lengths
        return from_ids(*tf.split(module.tokenizer(texts), 2))

    def from_ids(ids_a: tf.Tensor, ids_b: tf.Tensor) -> dict[str, tf.Tensor]:
        return named_outputs(source.model([ids_a, ids_b]), source.trained.task)

    if takes_text:
        module.tokenizer = TensorFlowTokenizer(source.trained.tokenizer)
        signature = [tf.TensorSpec((None,), tf.string, name) for name in ("text_a", "text_b")]
    else:
        signature = [tf.TensorSpec((None, None), tf.int32, name) for name in ("ids_a", "ids_b")]
    module.serve = tf.function(from_text if takes_text else from_ids, signature, autograph=False)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    try:
        tf.saved_model.save(module, str(path), {"serving_default": module.serve}, options)
    except tf.errors.OpError as error:  # a full disk, for one
        raise OSError(error.message.strip().splitlines()[-1]) from error
