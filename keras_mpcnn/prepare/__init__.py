"""From what the user gave to everything that a training needs, with no TensorFlow."""
