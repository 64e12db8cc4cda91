"""The HTTP service, on FastAPI and uvicorn. It needs the extra `serve`, and no TensorFlow."""

from keras_mpcnn.errors import InputError

try:
    from keras_mpcnn.serve.app import create_app
except ModuleNotFoundError as error:
    raise InputError(
        f"The service needs {error.name}, which is not installed.\n"
        'Run `pip install ".[serve]"` in a clone of keras-mpcnn.'
    ) from error

__all__ = ["create_app"]
