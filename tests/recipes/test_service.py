"""The service as others meet it: its page in Chromium, and the clients of two frameworks."""

import pytest
from playwright.sync_api import expect

from keras_mpcnn import Matcher
from tests.recipes.test_report_pages import OUTSIDE
from tests.serve.conftest import serve as serve

QUERY, DOCUMENTS = "the dog eats bread", ["a red boat", "the dog eats", "", "a dog sings " * 3000]


@pytest.mark.parametrize("name", ["similarity", "ranking", "multiclass"])
def test_the_page_asks_for_the_key_and_tries_every_route(browser, serve, request, name):
    matcher = Matcher.load(request.getfixturevalue(name).folder)
    can_rank = name != "multiclass"
    client = serve(matcher, matcher.index(DOCUMENTS) if can_rank else None, api_key="secret")
    page, asked = browser.new_page(viewport={"width": 360, "height": 740}), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(root := str(client.base_url))
    for key in ("wrong", "secret"):
        expect(page.get_by_role("main")).to_be_hidden()
        page.get_by_label("API key").fill(key)
        page.get_by_role("button", name="Open").click()
        expect(page.locator("#fault")).to_have_text("That key is wrong." * (key == "wrong"))

    text = "<img src=x> dog"
    page.get_by_label("First text").fill(QUERY)
    page.get_by_label("Second texts").fill(text)
    page.get_by_role("button", name="Score").click()
    expect(page.locator("#results span")).to_have_text(text)
    shown = float(page.locator("#results b").inner_text().split()[0])
    assert shown == pytest.approx(matcher.predict([(QUERY, text)])[0], abs=1e-3)
    page.get_by_label("First text").fill("something else")
    expect(page.locator("#results li")).to_have_count(0)

    routes = page.locator("details").all()
    assert len(routes) == 7
    for route in routes:
        route.locator("summary").click()
        route.get_by_role("button").click()
        works = can_rank or not any(
            w in route.locator("code").inner_text() for w in ("rank", "search")
        )
        expect(route.locator("pre")).to_contain_text("200\n" if works else "detail")
    assert page.evaluate(OUTSIDE) == []
    assert all(url.startswith(root) for url in asked)
    page.close()


def test_haystacks_jina_ranker(serve, ranking, monkeypatch):
    monkeypatch.setenv("HAYSTACK_TELEMETRY_ENABLED", "False")
    from haystack import Document
    from haystack.utils import Secret
    from haystack_integrations.components.rankers.jina import JinaRanker

    matcher = Matcher.load(ranking.folder)
    address = str(serve(matcher, api_key="secret").base_url.join("/v1/rerank"))
    ranker = JinaRanker("mine", Secret.from_token("secret"), top_k=2, base_url=address)
    found = ranker.run(QUERY, [Document(content=text) for text in DOCUMENTS])
    expected = [(hit["text"], hit["score"]) for hit in matcher.rank(QUERY, DOCUMENTS, top_k=2)]
    assert [(own.content, own.score) for own in found["documents"]] == expected
    assert found["meta"]["model"] == "mine"


def test_llamaindexs_client_of_text_embeddings_inference(serve, ranking):
    from llama_index.core.schema import NodeWithScore, TextNode
    from llama_index.postprocessor.tei_rerank import TextEmbeddingInference

    matcher = Matcher.load(ranking.folder)
    address = str(serve(matcher, api_key="secret").base_url)
    reranker = TextEmbeddingInference(top_n=2, base_url=address, auth_token="Bearer secret")
    nodes = [NodeWithScore(node=TextNode(text=text)) for text in DOCUMENTS]
    expected = [(hit["text"], hit["score"]) for hit in matcher.rank(QUERY, DOCUMENTS, top_k=2)]
    assert [
        (n.text, n.score) for n in reranker.postprocess_nodes(nodes, query_str=QUERY)
    ] == expected
