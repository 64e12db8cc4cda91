"""A Keras model and its tokenizer as files for other runtimes, each verified before it is kept."""
