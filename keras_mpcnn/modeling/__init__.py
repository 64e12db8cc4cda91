"""From a configuration and stored weights to a Keras model, and back."""
