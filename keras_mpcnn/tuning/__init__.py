"""KerasTuner searches, and paired studies."""

from keras_mpcnn._utils.messages import import_keras_quietly

import_keras_quietly()
