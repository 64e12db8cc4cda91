"""Each private name of Keras or TensorFlow that we rely on. A failure says that it has gone."""

import inspect

import keras
import tensorflow as tf

from keras_mpcnn.layers._backend import distinct


def test_optimizers_still_look_up_their_variables_by_these_methods():
    first, second = keras.Variable([1.0]), keras.Variable([2.0])
    optimizer = keras.optimizers.SGD()
    optimizer.build([first, second])
    assert optimizer._get_variable_index(second) == 1
    assert (
        optimizer._var_key(first) == optimizer._var_key(first.value) != optimizer._var_key(second)
    )


def test_fit_still_builds_through_the_method_that_the_trainer_overrides():
    assert "self._maybe_symbolic_build(" in inspect.getsource(keras.Model.fit)


def test_a_graph_can_still_tell_that_xla_compiles_it():
    def count(ids):
        return tf.size(distinct(ids)[0])

    ids = tf.constant([7, 7, 7])
    assert (tf.function(count)(ids), tf.function(count, jit_compile=True)(ids)) == (1, 3)
