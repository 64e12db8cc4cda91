"""Scoring pairs of texts with a saved model. Nothing here imports TensorFlow."""
