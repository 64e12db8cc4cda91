"""KerasTuner searches, and paired studies."""

from keras_mpcnn._utils.quiet_import import import_keras_quietly

import_keras_quietly()
