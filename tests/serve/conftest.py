import socket
import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn

from keras_mpcnn import Matcher
from keras_mpcnn.serve import create_app
from keras_mpcnn.serve.server import Connection
from tests.support import ROOT


@pytest.fixture(scope="session")
def matcher():
    return Matcher.load(ROOT / "tests/formats/model-1")


@pytest.fixture
def serve():
    """Start the service on loopback, in a thread, and give a client for it."""
    with ExitStack() as stack:

        def start(*arguments, **options):
            app = create_app(*arguments, **options)
            config = uvicorn.Config(app, http=Connection, log_config=None, ws="none")
            server = uvicorn.Server(config)
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            return stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))

        yield start
