import numpy as np
import pytest

from keras_mpcnn import InputError, Matcher
from keras_mpcnn._utils import neighbours
from keras_mpcnn.data import Pairs
from keras_mpcnn.prepare.prepared import Examples
from keras_mpcnn.search.rounded_vectors import RoundedVectors
from keras_mpcnn.search.shortlist_fitting import _Pool, fit_shortlist
from keras_mpcnn.text.embedder import Embedder
from tests.support import WORDS, graded_pairs, python, ranked_pairs, write_csv

CORPUS = [a for a, _, _ in graded_pairs(300, seed=3)]


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus.txt").write_text("\n".join(CORPUS), encoding="utf-8")
    return tmp_path / "corpus.txt"


def test_search_finds_a_text_and_scores_it_as_predict_does(mpcnn, similarity, corpus):
    query = CORPUS[17].upper()
    (hits,) = mpcnn("search", similarity.folder, query, "--corpus", corpus, "--json").json
    assert (len(hits), hits[0]["corpus_id"], hits[0]["text"]) == (10, 17, CORPUS[17])
    scores = [hit["score"] for hit in hits]
    assert scores == sorted(scores, reverse=True)
    predicted = similarity.matcher.predict([(query, hit["text"]) for hit in hits])
    np.testing.assert_allclose(scores, predicted, atol=1e-4)
    assert len(similarity.matcher.search(query, CORPUS, top_k=1000)) == len(CORPUS)


def test_a_threshold_lets_the_answer_be_no_match(mpcnn, similarity, corpus, tmp_path):
    (tmp_path / "queries.txt").write_text(f"{CORPUS[0]}\n48213 ?!\n", encoding="utf-8")
    command = ["search", similarity.folder, "--queries", tmp_path / "queries.txt"]
    command += ["--corpus", corpus, "--threshold", 4]
    found, missed = mpcnn(*command, "--json").json
    assert (found[0]["corpus_id"], missed) == (0, [])
    assert all(hit["score"] >= 4 for hit in found)
    assert mpcnn(*command).out.endswith("No match.\n")


def test_an_index_is_reused_and_a_stale_one_is_noticed(
    mpcnn, similarity, ranking, corpus, tmp_path, monkeypatch
):
    def search(model):
        return mpcnn("search", model, "a dog", "--corpus", corpus, "--index", index, "--json")

    index, embedded, embed = tmp_path / "index", [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda e, t: embedded.append(len(t)) or embed(e, t))
    assert search(similarity.folder).json == search(similarity.folder).json
    assert embedded == [len(CORPUS), 1, 1]

    assert "of another model" in search(ranking.folder).err
    corpus.write_text("one text\na dog")
    result = search(ranking.folder)
    assert "of another corpus" in result.err
    assert result.json[0][0]["text"] == "a dog"

    index.write_text("my notes")
    assert "not an index" in search(ranking.folder).err
    assert index.read_text() == "my notes"
    with pytest.raises(InputError, match="another model"):
        similarity.matcher.search("a dog", ranking.matcher.index(CORPUS))


def test_search_and_dedupe_load_no_tensorflow(similarity, corpus):
    script = (
        "import sys; sys.modules['tensorflow'] = sys.modules['keras'] = None\n"
        "from keras_mpcnn.cli import main; model, corpus = sys.argv[1:]\n"
        "sys.exit(main(['search', model, 'a', '--corpus', corpus]) or "
        "main(['dedupe', model, corpus]))"
    )
    result = python("-c", script, similarity.folder, corpus)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("command", [["search", "a", "--corpus"], ["dedupe"]])
def test_more_than_two_classes_are_refused(mpcnn, multiclass, corpus, command):
    result = mpcnn(command[0], multiclass.folder, *command[1:], corpus)
    assert (result.code, "3 classes" in result.err) == (2, True)


def test_a_pooled_evaluation_counts_what_search_finds(mpcnn, ranking, similarity, tmp_path):
    data = write_csv(tmp_path / "dev.csv", ranking.dev)
    result = mpcnn("evaluate", ranking.folder, data, "--pooled", "--json").json
    answers = {query: answer for query, answer, relevant in ranking.dev if relevant}
    found = ranking.matcher.search(answers, [answer for _, answer, _ in ranking.dev], top_k=1)
    firsts = [
        hits[0]["text"] == answer for hits, answer in zip(found, answers.values(), strict=True)
    ]
    assert result["metrics"]["top_1"] == np.mean(firsts) > 0.5
    assert (result["queries"], result["corpus"]) == (20, 120)
    assert "model of ranking" in mpcnn("evaluate", similarity.folder, data, "--pooled").err


def test_exact_and_approximate_neighbours(monkeypatch):
    draw = np.random.default_rng(0)
    corpus = np.repeat(draw.normal(size=(1000, 24)), 5, axis=0) + draw.normal(0, 0.2, (5000, 24))
    corpus = (corpus / np.linalg.norm(corpus, axis=1, keepdims=True)).astype("float32")
    expected = np.argsort(-(corpus @ corpus.T))[:, :4]
    assert np.mean(neighbours.nearest(corpus, corpus, 4)[0] == expected) > 0.9999
    monkeypatch.setattr(neighbours, "_FAST_PRODUCTS", 0)
    monkeypatch.setattr(neighbours, "exactly_nearest", None)
    assert np.mean(neighbours.nearest(corpus, corpus, 4)[0] == expected) > 0.98


@pytest.mark.parametrize("dimensions", [7, 50, 384])
def test_rounding_loses_no_neighbour_among_vectors_closer_than_its_step(dimensions):
    draw = np.random.default_rng(0)
    corpus = np.repeat(draw.normal(size=(20, dimensions)), 100, axis=0)
    corpus += draw.normal(0, 0.05, corpus.shape)
    corpus = (corpus / np.linalg.norm(corpus, axis=1, keepdims=True)).astype("float32")
    corpus[0] = 0  # an empty text
    rounded = RoundedVectors(corpus)
    for query in corpus[::50, None]:
        rows, products = rounded.nearest(query, 12)
        np.testing.assert_allclose(products, np.sort(query @ corpus.T)[:, :-13:-1], atol=1e-6)
        np.testing.assert_allclose(products, query @ corpus[rows[0]].T, atol=1e-6)


def test_one_query_of_a_large_corpus_finds_what_it_finds_among_others(similarity):
    texts = list({" ".join(sorted(a.split())): a for a, _, _ in graded_pairs(8000)}.values())
    index = similarity.matcher.index(texts)
    for query, hits in zip(CORPUS[:5], similarity.matcher.search(CORPUS[:5], index), strict=True):
        alone = similarity.matcher.search(query, index)
        assert [hit["corpus_id"] for hit in alone] == [hit["corpus_id"] for hit in hits]
    assert "_rounded" in vars(index)


def translated(questions, seed, tokenizer):
    """Answers that share no word with their queries: each word stands for the next one."""
    meaning = dict(zip(WORDS, [*WORDS[1:], WORDS[0]], strict=True))
    a, b, labels = zip(*ranked_pairs(questions, seed), strict=True)
    b = [" ".join(map(meaning.get, text.split())) for text in b]
    return Examples.of(Pairs(a, b, labels), np.eye(2)[list(labels)], tokenizer)


@pytest.fixture
def weights(tokenizer):
    vectors = np.random.default_rng(0).normal(size=(tokenizer.size, 16)).astype("float32")
    return {"embedding/vectors": vectors, "embedding/rarity": np.full(tokenizer.size, 0.5, "f")}


def test_the_shortlists_gradient_is_that_of_its_loss(tokenizer, weights):
    pool = _Pool.of(translated(6, 0, tokenizer), Embedder(tokenizer, weights), np.arange(60))
    table = weights["embedding/vectors"][:60].astype(float)

    def loss(table):
        a, b = (
            x / np.linalg.norm(x, axis=1)[:, None]
            for x in (pool.queries @ table, pool.candidates @ table)
        )
        odds = np.exp(20 * a @ b.T)
        return -sum(
            np.log(row[own].sum() / row.sum()) for row, own in zip(odds, pool.answers, strict=True)
        )

    step = np.random.default_rng(1).normal(0, 1e-6, table.shape)
    change = (loss(table + step) - loss(table - step)) / 2
    assert np.sum(pool.gradient(table) * step) == pytest.approx(change, rel=1e-4)


def test_the_shortlist_learns_what_plain_vectors_miss(tokenizer, weights):
    train, dev, test = (translated(n, seed, tokenizer) for seed, n in enumerate((300, 40, 40)))
    weights |= fit_shortlist(Embedder(tokenizer, weights), train, dev)

    def margin(is_fitted):
        cosines = Embedder(tokenizer, weights, is_fitted).cosines(test.a, test.b).reshape(-1, 6)
        return np.mean(cosines[:, 0] - cosines[:, 1:].mean(axis=1))

    assert margin(True) > margin(False) + 0.1


def test_a_saved_model_searches_as_it_did(ranking):
    before, after = (
        m.search("a red dog", CORPUS) for m in (ranking.matcher, Matcher.load(ranking.folder))
    )
    assert [hit["corpus_id"] for hit in before] == [hit["corpus_id"] for hit in after]
    np.testing.assert_allclose(
        *([hit["score"] for hit in hits] for hits in (before, after)), atol=1e-4
    )
