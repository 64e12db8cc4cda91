"""The routes, and what they refuse."""

import json

import cohere
import pytest

from keras_mpcnn import Matcher
from keras_mpcnn.serve.schemas import MAX_BATCH, MAX_QUERY_CHARACTERS, MAX_TEXT_CHARACTERS
from tests.support import ROOT

MODEL, CORPUS = ROOT / "tests/formats/model-1", ROOT / "tests/formats/inputs/corpus.txt"
QUERY = "the dog eats bread"
DOCUMENTS = ["a red boat", "the dog eats bread", "", "привет мир", "a dog sings"]


def test_predict_search_and_info_agree_with_the_commands(serve, matcher, mpcnn):
    client = serve(matcher, matcher.index(CORPUS))
    predicted = client.post("/predict", json={"pairs": [[QUERY, "a dog"]]}).json()
    assert predicted == mpcnn("predict", MODEL, QUERY, "a dog", "--json").json
    found = client.post("/search", json={"query": QUERY, "top_k": 3}).json()
    assert len(found) == 3
    assert [found] == mpcnn("search", MODEL, QUERY, "--corpus", CORPUS, "--top-k", 3, "--json").json
    body = {"query": QUERY, "threshold": found[1]["score"]}
    assert client.post("/search", json=body).json() == found[:2]
    assert client.get("/info").json() == {
        "task": "classification",
        "labels": ["no", "yes"],
        "threshold": matcher.threshold,
    }


def test_coheres_own_clients_rerank_unchanged(serve, matcher):
    client = serve(matcher, api_key="secret")
    options = {"api_key": "secret", "base_url": str(client.base_url), "httpx_client": client}
    expected = [(hit["corpus_id"], hit["score"]) for hit in matcher.rank(QUERY, DOCUMENTS)]

    answer = cohere.ClientV2(**options).rerank(
        model="rerank-v3.5", query=QUERY, documents=DOCUMENTS, top_n=2
    )
    assert [(own.index, own.relevance_score) for own in answer.results] == expected[:2]

    objects = [{"text": text, "title": "unused"} for text in DOCUMENTS]
    answer = cohere.Client(**options).rerank(query=QUERY, documents=objects, return_documents=True)
    assert [(own.index, own.relevance_score) for own in answer.results] == expected
    assert [own.document.text for own in answer.results] == [DOCUMENTS[i] for i, _ in expected]


def test_a_grade_becomes_a_relevance_from_0_to_1(serve, similarity):
    matcher = Matcher.load(similarity.folder)
    client, hits = serve(matcher), matcher.rank(QUERY, DOCUMENTS)
    expected = [(hit["corpus_id"], pytest.approx((hit["score"] - 1) / 4)) for hit in hits]
    answer = client.post("/v2/rerank", json={"query": QUERY, "documents": DOCUMENTS}).json()
    assert [(own["index"], own["relevance_score"]) for own in answer["results"]] == expected
    body = {"query": QUERY, "texts": DOCUMENTS, "return_text": True, "truncate": True}
    answer = client.post("/rerank", json=body).json()
    assert [(own["index"], own["score"]) for own in answer] == [*expected, (2, 0)]
    assert [own["text"] for own in answer] == [DOCUMENTS[own["index"]] for own in answer]
    raw = client.post("/rerank", json=body | {"raw_scores": True}).json()
    assert raw[0]["score"] == hits[0]["score"]


def test_rerank_joins_the_rank_fields(serve, matcher):
    body = json.loads((ROOT / "tests/serve/rank-fields.json").read_bytes())
    body["documents"] += [{"title": None, "body": 404}, {"body": "a dog"}, "a cat", {"title": " "}]
    texts = [
        "Delivery times Parcels arrive within five days",
        "Forgotten password Reset it from the sign-in page",
        *["404", "a dog", "a cat"],
    ]
    answer = serve(matcher).post("/v1/rerank", json=body | {"return_documents": True})
    assert answer.json()["results"] == [
        {
            "index": hit["corpus_id"],
            "relevance_score": hit["score"],
            "document": {"text": hit["text"]},
        }
        for hit in matcher.rank(body["query"], texts)
    ]


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        (
            [{"title": "a", "body": "b"}, {"text": "c"}],
            'documents[1]: a document is a string, or an object with a "title" or "body"',
        ),
        ([{"title": "a"}, {"title": "b", "bodies": "c"}], 'none has the field "body"'),
        ([{"title": "a", "body": ["b"]}], 'documents[0]: its "body" must be a string'),
        ([{"title": "a", "body": "b" * MAX_TEXT_CHARACTERS}], "at most 1000000"),
    ],
)
def test_rank_fields_that_give_no_text_are_refused(serve, matcher, documents, message):
    body = {"query": "a", "documents": documents, "rank_fields": ["title", "body"]}
    response = serve(matcher).post("/v1/rerank", json=body)
    assert response.status_code == 422
    assert message in response.json()["detail"]


def test_empty_batches_and_those_at_the_limits(serve, matcher):
    client = serve(matcher)
    assert client.post("/predict", json={"pairs": []}).json() == []
    assert client.post("/v1/rerank", json={"query": "a", "documents": []}).json() == {
        "model": "keras-mpcnn",
        "usage": {"total_tokens": 1},
        "results": [],
    }
    documents = ["dog " * (MAX_TEXT_CHARACTERS // 4), *["a cat"] * (MAX_BATCH - 1)]
    body = {"query": QUERY, "documents": documents, "top_n": 5000}
    assert len(client.post("/v1/rerank", json=body).json()["results"]) == MAX_BATCH


def test_a_wrong_request_is_told_its_place_and_cause(serve, matcher):
    client, long = serve(matcher), "private " * (MAX_TEXT_CHARACTERS // 7)
    for route, body, message in [
        ("/predict", {"pairs": [["a", "b"], ["a"]]}, "body.pairs[1][1]: Field required"),
        ("/predict", {"pairs": [["a", "b", "private"]]}, "at most 2 items"),
        ("/predict", {"pairs": [["a", None]]}, "valid string"),
        ("/predict", {"pairs": [["a", long]]}, "at most 1000000 characters"),
        ("/predict", {"pairs": [["a", "b"]] * (MAX_BATCH + 1)}, "at most 1000 items"),
        ("/predict", [["a", "b"]], "body: Input should be a valid dictionary"),
        ("/v1/rerank", {"query": "a", "documents": [{"text": long}]}, "at most 1000000"),
        ("/rerank", {"query": "a" * (MAX_QUERY_CHARACTERS + 1), "texts": []}, "at most 20000"),
        ("/rerank", {"query": "a", "documents": []}, 'Expected a body like {"query": "How'),
        ("/v1/rerank", {"query": "a", "documents": [{"body": "b"}]}, 'an object with a "text"'),
        ("/v2/rerank", {"query": "a", "documents": "corpus.txt"}, "valid list"),
        ("/v2/rerank", {"query": "a", "documents": ["b"], "top_n": 0}, "body.top_n"),
        ("/search", {"query": "a", "topk": 3}, "body.topk"),
    ]:
        response = client.post(route, json=body)
        assert (response.status_code, message in response.json()["detail"]) == (422, True), message
        assert "private" not in response.text
    response = client.post("/search", json={"query": "a"})
    assert (response.status_code, "no corpus" in response.text) == (404, True)


def test_a_body_that_is_not_json_is_told_why(serve, matcher):
    client, as_json = serve(matcher), {"Content-Type": "application/json"}
    for content, headers, status, message in [
        (b'{"pairs": [["a" "b"]]}', as_json, 400, "Expecting ',' delimiter (character 16)"),
        ('{"pairs": [["café", "b"]]}'.encode("latin-1"), as_json, 400, "can't decode byte 0xe9"),
        (b"[" * 200_000, as_json, 400, "recursion"),
        (b"", as_json, 422, "body: Field required"),
        (rb'{"pairs": [["\ud800", "b"]]}', as_json, 422, "body.pairs[0][0]"),
        (b'{"pairs": []}', {"Content-Type": "text/plain"}, 415, "Content-Type: application/json"),
    ]:
        response = client.post("/predict", content=content, headers=headers)
        assert (response.status_code, message in response.text) == (status, True), response.text


@pytest.mark.slow
def test_a_model_of_several_classes_predicts_but_cannot_rerank(serve, multiclass):
    client = serve(Matcher.load(multiclass.folder))
    (prediction,) = client.post("/predict", json={"pairs": [["a", "b"]]}).json()
    assert list(prediction["probabilities"]) == client.get("/info").json()["labels"]
    response = client.post("/v2/rerank", json={"query": "a", "documents": ["b"]})
    assert (response.status_code, "3 classes" in response.text) == (422, True)


def test_openapi_describes_the_routes_the_limits_and_the_key(serve, matcher):
    client = serve(matcher, api_key="secret")
    document = client.get("/openapi.json", headers={"Authorization": "Bearer secret"}).json()
    paths = document["paths"]
    assert set(paths) == {
        "/predict",
        "/v1/rerank",
        "/v2/rerank",
        "/rerank",
        "/search",
        "/info",
        "/health",
    }
    assert "security" in paths["/predict"]["post"]
    assert "security" not in paths["/health"]["get"]
    documents = document["components"]["schemas"]["RerankRequest"]["properties"]["documents"]
    assert (documents["maxItems"], len(documents["items"]["anyOf"])) == (MAX_BATCH, 2)
