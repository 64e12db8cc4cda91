"""Fetching a model's files, from a mock of the hub on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from keras_mpcnn import InputError
from keras_mpcnn.text.hub import HubModel, pooling_of

COMMIT = "c" * 40
POOLING = "1_Pooling/config.json"


class Handler(BaseHTTPRequestHandler):
    """Answers with a file's bytes, or with a status and an error code. It lists no files."""

    def do_HEAD(self):
        answer = self.server.files.get(self.path.split("/", 5)[-1], self.server.otherwise)
        status, code, body = (200, "", answer) if isinstance(answer, bytes) else (*answer, b"")
        self.send_response(status)
        if status == 200 or code:
            self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("X-Error-Code", code)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files = {"config.json": b"{}", POOLING: b'{"pooling_mode_cls_token": true}'}
    server.otherwise = (404, "EntryNotFound")
    address = f"http://127.0.0.1:{server.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", address)
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr("time.sleep", lambda _: None)  # between the client's retries
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def pooling():
    model = HubModel("some/model", "Choose another.")
    model.file("config.json")
    return pooling_of(model)


@pytest.mark.parametrize("code", ["EntryNotFound", ""], ids=["the hub", "a mirror"])
def test_the_pooling_needs_no_listing_and_is_the_same_offline(hub, monkeypatch, code):
    hub.otherwise = (404, code)
    assert pooling() == "first"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert pooling() == "first"


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_file_that_fails_is_not_taken_for_absent(hub, status):
    working, hub.files = hub.files, hub.files | {POOLING: (status, "")}
    with pytest.raises(InputError, match=f"its {POOLING} could not be downloaded.*{status}"):
        pooling()
    hub.files = working
    assert pooling() == "first"


def test_offline_a_file_that_was_never_asked_for_is_not_taken_for_absent(hub, monkeypatch):
    HubModel("some/model", "").file("config.json")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=f"Connect to the hub once.*{COMMIT}"):
        pooling()


def test_a_file_that_a_mirror_lacked_is_asked_for_again_when_it_is_needed(hub):
    hub.otherwise, model = (404, ""), HubModel("some/model", "")
    assert (model.has("config.json"), model.has("late.json")) == (True, False)
    hub.files["late.json"] = b"[1]"
    assert model.json("late.json") == [1]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((401, "GatedRepo"), "is gated.*huggingface.co/some/model.*hf auth login.*HF_TOKEN"),
        ((403, "GatedRepo"), "is gated.*Accept its terms"),
        ((401, "RepoNotFound"), "Check the name.*private.*hf auth login"),
        ((404, "RevisionNotFound"), "could not be downloaded.*Check the name"),
        ((404, ""), "no hub model by that name has config.json"),
    ],
)
def test_a_model_that_is_not_served_says_how_to_get_it(hub, answer, message):
    hub.files, hub.otherwise = {}, answer
    with pytest.raises(InputError, match=f"(?s)some/model: .*{message}"):
        pooling()
