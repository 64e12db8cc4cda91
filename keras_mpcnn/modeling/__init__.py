"""From a configuration and stored weights to a Keras model, and back.

Only this package knows the layers of a model by their names.
"""

from keras_mpcnn._utils.messages import import_keras_quietly

import_keras_quietly()
