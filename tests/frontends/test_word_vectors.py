import gzip
import json
import zipfile

import numpy as np
import pytest

from keras_mpcnn import InputError
from keras_mpcnn.frontends import word_vectors
from keras_mpcnn.presets import configure
from keras_mpcnn.store.weights import VECTORS
from tests.support import WORDS, write_hub_model

ENTRIES = {
    "the": [0.5, -1.0, 2.0],
    "Dog": [9.0, 9.0, 9.0],
    ". . .": [7.0, 7.0, 7.0],
    "dog": [0.25, 0.0, -3.0],
    "Paris": [1.0, 2.0, 3.0],
    "rare": [4.0, 5.0, 6.0],
    "café": [-0.125, 8.0, 1.5],
}
GLOVE = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in ENTRIES.items()).encode()
WORD2VEC = b"7 3\n" + GLOVE.replace(b"\n", b" \n")
BINARY = b"6 3\n" + b"".join(
    word.encode() + b" " + np.array(row, "<f4").tobytes() + b"\n"
    for word, row in ENTRIES.items()
    if " " not in word
)


def build(source, texts=("the dog", "cafe unseen"), preset="default", **options):
    return word_vectors.WordVectors.read(
        str(source), texts, configure(preset, {"spelling": False} | options)
    )


def vector(built, word):
    (row,) = built.tokenizer.encode(word)
    return built.weights[VECTORS][row].tolist()


def write(folder, name, content):
    path = folder / name
    if name.endswith(".zip"):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("vectors.txt", content)
    else:
        path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return path


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE),
        ("windows.txt", b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b"\r\n")),
        ("glove.zip", GLOVE),
        ("fasttext.vec", WORD2VEC),
        ("fasttext.vec.gz", WORD2VEC),
        ("word2vec.bin", BINARY),
        ("word2vec.bin.gz", BINARY),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_format_gives_the_needed_and_the_commonest(tmp_path, name, content):
    built = build(write(tmp_path, name, content), vocab_size=5)
    assert built.tokenizer.pieces == ["the", "dog", "paris", "cafe"]
    assert vector(built, "DOG") == ENTRIES["dog"]
    assert vector(built, "paris") == ENTRIES["Paris"]
    assert vector(built, "Café") == ENTRIES["café"]
    assert not built.weights[VECTORS][0].any()


def test_unknown_words_follow_the_preset(tmp_path):
    path = write(tmp_path, "glove.txt", GLOVE)
    assert build(path, preset="lite").weights[VECTORS][-1024:].std() == pytest.approx(0.01, rel=0.1)
    assert build(path).weights[VECTORS][-1024:].std() > 1


def test_glove_is_a_download(tmp_path, monkeypatch):
    path, asked = write(tmp_path, "glove.zip", GLOVE), []
    monkeypatch.setattr(word_vectors, "download", lambda url, *_: asked.append(url) or path)
    assert vector(build("glove"), "the") == ENTRIES["the"]
    assert asked == [word_vectors.GLOVE_URL]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.txt", GLOVE[:-5], "line 7: it has 2 numbers, not 3"),
        ("ragged.txt", GLOVE.replace(b"5.0", b"5.0 5.5"), "line 6: it has 4 numbers, not 3"),
        ("typo.txt", GLOVE.replace(b"0.25", b"O.25"), "line 4: a value is not a number"),
        ("nan.txt", GLOVE.replace(b"0.25", b"nan"), "line 4: a value is not finite"),
        ("short.vec", b"9 3\n" + GLOVE, "line 8: the file ends after 7 of its 9"),
        ("cut.bin", BINARY[:-6], "word 6: the file ends here"),
        ("model.bin", b"\xba\x16\x4f\x2f\x0c", "Use its .vec file"),
        ("empty.txt", b"", "no vector"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused_with_its_line(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        build(write(tmp_path, name, content))


@pytest.mark.parametrize("name", ["cut.zip", "cut.txt.gz"])
def test_a_cut_off_archive_is_refused(tmp_path, name):
    path = write(tmp_path, name, GLOVE)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="could not be read"):
        build(path)


def test_a_missing_file_is_not_taken_for_a_hub_model(tmp_path):
    for name in ("glove.txt", "vectors"):
        with pytest.raises(InputError, match="no such file"):
            build(tmp_path / name)


def test_hub_vectors_are_centred_and_scaled(vectors):
    built = build(vectors)
    table = built.weights[VECTORS][1 : built.tokenizer.first_unknown]
    assert "[pad]" not in built.tokenizer.pieces
    np.testing.assert_allclose(table.mean(axis=0), 0, atol=1e-3)
    assert np.linalg.norm(table, axis=1).mean() == pytest.approx(6.5, abs=1e-2)


def test_a_small_vocabulary_keeps_the_training_tokens_and_the_letters(vectors):
    pieces = build(vectors, ["music ridesing"], vocab_size=1).tokenizer.pieces
    assert {"music", "rides", "##ing", "q", "##q"} <= set(pieces)
    assert set(pieces) & set(WORDS) == {"music", "rides", "a"}


def test_a_model_that_sees_spelling_can_spell_any_code_in_whole_words():
    tokenizer = build("random", spelling=True).tokenizer
    assert [tokenizer.pieces[i - 1] for i in tokenizer.encode("dog4x")] == ["dog", "##4", "##x"]


def write_sentencepiece(folder, pieces):
    model = {"type": "Unigram", "vocab": [[piece, 0.0] for piece in pieces]}
    (write_hub_model(folder, pieces) / "tokenizer.json").write_text(json.dumps({"model": model}))
    return folder


def spelled(tokenizer, text):
    return [tokenizer.spellings()[token] for token in tokenizer.encode(text)]


def test_sentencepiece_models_are_read_as_word_pieces(tmp_path):
    pieces = ["<s>", "▁", ",", "▁Hund", "▁hund", "en", "的", "▁a,b"]
    tokenizer = build(write_sentencepiece(tmp_path, pieces)).tokenizer
    assert tokenizer.pieces == [",", "hund", "##en", "的"]
    assert tokenizer.encode("Hunden,的") == [2, 3, 1, 4]


def test_a_piece_may_start_with_a_vowel_sign_and_a_word_with_any_letter(tmp_path):
    pieces = ["▁किताब", "ों", "▁வீட", "ு", "ङ", "ा", "ก", "ิ", "น"]
    tokenizer = build(write_sentencepiece(tmp_path, pieces)).tokenizer
    expected = ["किताब", "##ों", "வீட", "##ு", "ङ", "##ा", "ก", "##ิ", "น"]
    assert spelled(tokenizer, "किताबों வீடு ङा กิน") == expected


def test_an_english_vocabulary_gets_no_vowel_signs(tmp_path):
    folder = write_hub_model(tmp_path, [*WORDS, "क", "##ा"])
    assert "##ा" not in build(folder).tokenizer.pieces


def test_a_cut_vocabulary_keeps_all_letters_and_the_words_of_the_training_script(tmp_path):
    pieces = ["▁the", "▁мир", "▁किताब", "▁घर", "▁м", "и", "р", "ा"]
    tokenizer = build(write_sentencepiece(tmp_path, pieces), ["घर"], vocab_size=8).tokenizer
    assert spelled(tokenizer, "किताब мир") == ["किताब", "м", "##и", "##р"]


def test_byte_pair_models_are_refused_even_where_the_file_does_not_say_so(tmp_path):
    folder = write_hub_model(tmp_path)
    model = {"vocab": {"Ġthe": 0, "dog": 1}, "merges": []}
    (folder / "tokenizer.json").write_text(json.dumps({"model": model}))
    with pytest.raises(InputError, match="byte pairs"):
        build(folder)


def test_a_hub_model_is_read_at_one_revision_and_can_be_asked_for_by_it(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    repository, (old, new) = tmp_path / "models--some--model", ("a" * 40, "b" * 40)
    for commit, dimensions in ((old, 4), (new, 8)):
        (repository / "snapshots").mkdir(parents=True, exist_ok=True)
        write_hub_model(repository / "snapshots" / commit, dimensions=dimensions)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(new)
    for source, commit, dimensions in (("some/model", new, 8), (f"some/model@{old}", old, 4)):
        built = build(source)
        assert (built.revisions, built.weights[VECTORS].shape[1]) == (
            {"some/model": commit},
            dimensions,
        )
