"""Small data and small models for the tests."""

import csv
import json
import random
import signal
import string
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import safetensors.numpy
from tokenizers import Tokenizer, models, pre_tokenizers

from keras_mpcnn._utils.onnx_builder import GraphBuilder, as_model

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")

WORDS = """
a the man woman child dog cat bird horse plays eats rides sings throws reads cuts opens guitar
piano ball book apple bread bike boat door red green small big fast slow in on near park street
kitchen river someone is making music order cafe привет мир
""".split()  # noqa: SIM905
PIECES = [*WORDS, "##ing", "##ed", "##ly", "48", "##21", *string.punctuation, "这", "是"]
PIECES += [prefix + c for prefix in ("", "##") for c in string.ascii_lowercase + string.digits]
SMALL = {"filters": 8, "hidden_units": 16, "unknown_rows": 16, "batch_size": 32}


def write_hub_model(folder, pieces=PIECES, dimensions=16):
    tokens = list(dict.fromkeys(["[PAD]", "[UNK]", *pieces]))
    model = {"type": "WordPiece", "vocab": {token: row for row, token in enumerate(tokens)}}
    folder.mkdir(exist_ok=True)
    (folder / "tokenizer.json").write_text(json.dumps({"model": model}))
    table = np.random.default_rng(0).normal(1, 1, (len(tokens), dimensions)).astype("float32")
    safetensors.numpy.save_file(
        {"embeddings.word_embeddings.weight": table}, folder / "model.safetensors"
    )
    return folder


def write_teacher(folder):
    """A hub model whose cosine is the overlap of two texts' words."""
    folder.mkdir(exist_ok=True)
    vocabulary = {word: row for row, word in enumerate(["[PAD]", "[UNK]", *WORDS])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    op = GraphBuilder("teacher")
    op("Gather", np.eye(len(vocabulary), dtype="float32"), "input_ids", name="last_hidden_state")
    graph = op.graph(
        [(name, onnx.TensorProto.INT64, [None, None]) for name in ("input_ids", "attention_mask")],
        [("last_hidden_state", onnx.TensorProto.FLOAT, [None, None, len(vocabulary)])],
    )
    (folder / "onnx").mkdir()
    onnx.save(as_model(graph, {}), folder / "onnx/model.onnx")
    return folder


def graded_pairs(count, seed=0):
    """(a, b, grade): the grade, from 1 to 5, rises with the share of words that b keeps."""
    draw, rows = random.Random(seed), []
    for _ in range(count):
        a = draw.sample(WORDS, draw.randint(4, 9))
        kept = draw.randint(0, len(a))
        b = a[:kept] + draw.sample(sorted(set(WORDS) - set(a)), len(a) - kept)
        rows.append((" ".join(a), " ".join(b), round(1 + 4 * kept / len(a), 2)))
    return rows


def class_pairs(count, names, seed=0):
    return [
        (a, b, names[min(int((grade - 1) / 4 * len(names)), len(names) - 1)])
        for a, b, grade in graded_pairs(count, seed)
    ]


def ranked_pairs(questions, seed=0):
    """(question, candidate, relevant): the relevant one of six repeats the question's words."""
    draw, rows = random.Random(seed), []
    for _ in range(questions):
        question = draw.sample(WORDS, 4)
        for relevant in (1, 0, 0, 0, 0, 0):
            answer = question[: 3 * relevant] + draw.sample(WORDS, 6 - 3 * relevant)
            rows.append((" ".join(question), " ".join(answer), relevant))
    return rows


def passage(sentences, seed=0, words=WORDS):
    """Sentences of 8 tokens, with the full stop. None ends in an initial."""
    draw, words = random.Random(seed), [word for word in words if len(word) > 1]
    return " ".join(" ".join(draw.sample(words, 7)) + "." for _ in range(sentences))


def clustered_texts(clusters=60, size=4):
    """Each text has its cluster's three words, and two others."""
    draw = random.Random(0)
    cores = [draw.sample(WORDS, 3) for _ in range(clusters)]
    return {
        " ".join(core + draw.sample(WORDS, 2)): f"c{number}"
        for number, core in enumerate(cores)
        for _ in range(size)
    }


def write_csv(path, rows, header=("sentence1", "sentence2", "label")):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def settings(options):
    return [part for name, value in options.items() for part in ("--set", f"{name}={value}")]


def python(*arguments, **options):
    """Run Python in a fresh process."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)


def stopped(arguments, after, how):
    """Run the command line until it prints `after`, then send it a real signal."""
    command = [sys.executable, "-m", "keras_mpcnn", *map(str, arguments)]
    restore_ctrl_c = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=restore_ctrl_c
    ) as process:
        assert any(after in line for line in process.stderr)
        process.send_signal(how)
        return process.stderr.read(), process.wait()


def untrained(preset, options, tokenizer, task, more_weights=None):
    """A small Keras model with random weights, traits too, for what needs no training."""
    import keras

    from keras_mpcnn.modeling.keras_model import KerasModel
    from keras_mpcnn.presets import configure
    from keras_mpcnn.store.trained import TrainedModel
    from keras_mpcnn.store.weights import SPELLING
    from keras_mpcnn.text.spelling import spelling_table
    from keras_mpcnn.text.traits import token_traits

    keras.utils.set_random_seed(0)
    draw = np.random.default_rng(0)
    config = configure(preset, {"filters": 8, "hidden_units": 16, **options}, task.kind)
    tables = token_traits(tokenizer, draw.integers(0, 50, tokenizer.size), pairs=50)
    tables["vectors"] = draw.normal(size=(tokenizer.size, 8)).astype("float32")
    weights = {f"embedding/{name}": table for name, table in tables.items()}
    if config.model.spelling:
        is_unknown = np.arange(tokenizer.size) >= tokenizer.first_unknown
        strangeness = draw.integers(-4, 4, tokenizer.size) * (np.arange(tokenizer.size) > 0)
        spellings = tokenizer.spellings(), tokenizer.alphabet, is_unknown, strangeness
        weights[SPELLING] = spelling_table(*spellings)
    weights |= more_weights or {}
    return KerasModel.start(TrainedModel(preset, "random", config, task, tokenizer, weights))


def with_matching(folder, **fields):
    """The model of this folder, as if its training had remembered these columns or this blend."""
    from dataclasses import replace

    from keras_mpcnn import Matcher
    from keras_mpcnn.fitted import FittedModel
    from keras_mpcnn.store.folder import read_folder
    from keras_mpcnn.store.trained import Matching

    trained, onnx_file = read_folder(folder)
    return Matcher._from_fitted(
        FittedModel(replace(trained, matching=Matching(**fields)), onnx_file)
    )


def shops(count, seed=0):
    """Records with made-up names. Shops of one seed are different, and so are those of two."""
    draw = random.Random(seed)

    def name():
        return "".join(draw.choice("bdfgklmnprstvz") + draw.choice("aeiou") for _ in range(3))

    return [
        {
            "id": f"S{seed}-{number}",
            "name": f"{name()} {name()} {draw.choice(['bakery', 'garage', 'cafe'])}",
            "street": f"{draw.randint(1, 99)} {name()} {draw.choice(['road', 'street'])}",
            "city": draw.choice(["leeds", "york", "hull"]),
        }
        for number in range(count)
    ]


def retyped(rows):
    """The same shops under other ids, each with a letter missing from its name."""
    return [
        row | {"id": f"R{number}", "name": row["name"][:3] + row["name"][4:]}
        for number, row in enumerate(rows)
    ]


def write_records(path, rows):
    return write_csv(path, [[*row.values()] for row in rows], [*rows[0]])
