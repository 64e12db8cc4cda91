import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

from keras_mpcnn import InputError, Matcher
from keras_mpcnn.text.embedder import Embedder
from tests.support import graded_pairs, python, with_matching, write_csv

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
    corpus.write_text("\n".join(["a dog", *CORPUS[::-2]]))
    embedded.clear()
    result = search(ranking.folder)
    assert "Embedding its 1 new text." in result.err
    assert embedded == [1, 1]
    assert (
        result.json
        == search(ranking.folder).json
        == [Matcher.load(ranking.folder).search("a dog", corpus)]
    )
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
    found = ranking.matcher.search([*answers], [answer for _, answer, _ in ranking.dev], top_k=1)
    firsts = [
        hits[0]["text"] == answer for hits, answer in zip(found, answers.values(), strict=True)
    ]
    assert result["metrics"]["top_1"] == np.mean(firsts) > 0.5
    assert (result["queries"], result["corpus"]) == (20, 120)
    assert "model of ranking" in mpcnn("evaluate", similarity.folder, data, "--pooled").err


def test_an_empty_query_matches_nothing_and_no_top_k_gives_all(similarity, capsys):
    empty, everything = similarity.matcher.search([" ", "a dog"], CORPUS, top_k=None)
    assert (empty, len(everything)) == ([], len(CORPUS))
    assert "1 of 2 queries are empty" in capsys.readouterr().err


@pytest.mark.parametrize("has_checksum", [True, False])
def test_an_index_with_zeroed_vectors_is_built_again(similarity, tmp_path, capsys, has_checksum):
    path, matcher = tmp_path / "index", similarity.matcher
    expected = matcher.index(CORPUS, path).vectors.codes
    with safe_open(path, "numpy") as file:
        arrays, metadata = {n: file.get_tensor(n) for n in ("texts", "vectors")}, file.metadata()
    arrays["vectors"][5] = 0
    save_file(arrays, path, {k: v for k, v in metadata.items() if has_checksum or k != "vectors"})
    np.testing.assert_array_equal(matcher.index(CORPUS, path).vectors.codes, expected)
    assert "damaged" in capsys.readouterr().err


def test_a_saved_model_searches_as_it_did(ranking):
    before, after = (
        m.search("a red dog", CORPUS) for m in (ranking.matcher, Matcher.load(ranking.folder))
    )
    assert [hit["corpus_id"] for hit in before] == [hit["corpus_id"] for hit in after]
    np.testing.assert_allclose(
        *([hit["score"] for hit in hits] for hits in (before, after)), atol=1e-4
    )


def test_the_shortlist_finds_a_spelling_and_an_index_knows_a_stored_blend(
    ranking, tmp_path, capsys
):
    corpus, query = [*CORPUS, "αβγδεζηθ"], "αβγδεζηι"
    blend = {"model_weight": 0.5, "cosine_weight": 1.0, "ngram_weight": 20.0, "offset": 1.0}
    plain, blended = with_matching(ranking.folder), with_matching(ranking.folder, blend=blend)
    assert plain.search(query, corpus)[0]["corpus_id"] == len(CORPUS)
    plain.index(corpus, tmp_path / "index")
    index = blended.index(corpus, tmp_path / "index")
    assert "of another model" in capsys.readouterr().err
    assert blended.search(query, index)[0]["corpus_id"] == len(CORPUS)


EMPTY = ["", " \t", "\u200b\ufeff", None]


def test_an_empty_row_is_never_a_hit_and_crowds_out_none(similarity):
    matcher, corpus = Matcher.load(similarity.folder), [*EMPTY * 20, "a dog", "48 ?!"]
    for hits in (
        matcher.rank("a dog", corpus),
        matcher.search("a dog", corpus),
        matcher.search("a dog", corpus, top_k=None),
    ):
        assert [hit["corpus_id"] for hit in hits] == [80, 81]
    index = matcher.index(corpus)
    index.vectors.codes[80:] *= -1  # farther from the query than any empty row
    assert matcher.search("a dog", index)[0]["corpus_id"] == 80
    assert len(matcher.search("a dog", index)) == 2


def test_nothing_matches_among_empty_rows_or_for_an_empty_query(similarity):
    matcher = Matcher.load(similarity.folder)
    assert matcher.rank("a dog", EMPTY) == matcher.search("a dog", EMPTY) == []
    assert matcher.rank(" ", CORPUS) == matcher.search("\u200b", CORPUS) == []
    unmatched = {"right_id": None, "score": None, "row": None}
    assert matcher.link(["a dog", *EMPTY], EMPTY, threshold=1) == [unmatched] * 5
