"""The key, the limits on a body and on the load, and failures."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from keras_mpcnn.serve import refusals

PAIRS = {"pairs": [["private", "text"]]}


def first_line_of_answer(client, request):
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60) as connection:
        connection.sendall(request)
        return connection.makefile("rb").readline()


def test_every_route_but_health_needs_the_key(serve, matcher):
    client = serve(matcher, api_key="secret")
    assert client.get("/health").json() == {"status": "ok"}
    for route in ("/predict", "/v1/rerank", "/v2/rerank", "/search"):
        assert client.post(route, content=b"not even JSON").status_code == 401
    for route in ("/info", "/openapi.json"):
        assert client.get(route).status_code == 401
    for wrong in (b"secret", b"Bearer", b"Bearer secre", b"Basic secret", "Bearer é".encode()):
        assert client.get("/info", headers={"Authorization": wrong}).status_code == 401
    assert client.get("/info", headers={"Authorization": "bearer secret"}).status_code == 200


def test_a_large_body_is_refused_whether_or_not_it_states_its_length(serve, matcher):
    client = serve(matcher)
    head = b"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: 9000000000\r\n\r\n"
    assert b" 413 " in first_line_of_answer(client, head)  # with none of it sent
    large = b" " * (refusals.MAX_BODY_BYTES + 1)
    for content in (large, iter([large])):
        response = client.post("/predict", content=content)
        assert (response.status_code, "4,000,000 bytes" in response.text) == (413, True)


def test_a_stalled_client_gives_up_its_place(serve, matcher, monkeypatch):
    monkeypatch.setattr(refusals, "MAX_REQUESTS", 1)
    client = serve(matcher)
    with monkeypatch.context() as impatient:
        impatient.setattr(refusals, "BODY_TIMEOUT_SECONDS", 0.01)
        head = b"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: 10\r\n\r\n{"
        assert b" 408 " in first_line_of_answer(client, head)
    assert client.post("/predict", json=PAIRS).status_code == 200


def test_overload_gets_503_while_health_still_answers(serve, monkeypatch):
    monkeypatch.setattr(refusals, "MAX_REQUESTS", 2)
    scoring, may_finish = threading.Semaphore(0), threading.Event()

    def predict_details(_):
        scoring.release()
        return may_finish.wait(60)

    client = serve(SimpleNamespace(predict=list, predict_details=predict_details))
    with ThreadPoolExecutor() as clients:
        long = [clients.submit(client.post, "/predict", json=PAIRS) for _ in range(2)]
        assert all(scoring.acquire(timeout=60) for _ in long)
        refused, health = client.post("/predict", json=PAIRS), client.get("/health")
        may_finish.set()
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert health.status_code == 200
    assert [request.result().json() for request in long] == [True, True]
    assert client.post("/predict", json=PAIRS).status_code == 200


def test_a_failure_is_logged_without_the_users_text(serve, caplog):
    def predict_details(pairs):
        raise RuntimeError(f"Could not score {pairs}")

    response = serve(SimpleNamespace(predict=list, predict_details=predict_details)).post(
        "/predict", json=PAIRS
    )
    assert (response.status_code, "RuntimeError" in response.json()["detail"]) == (500, True)
    assert "in predict_details" in caplog.text
    assert "private" not in caplog.text
