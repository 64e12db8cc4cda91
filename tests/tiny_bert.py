"""A hub model of BERT's architecture, small enough to write in each test run."""

import json

import numpy as np
import safetensors.numpy
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from tests.support import PIECES, WORDS

DIMENSIONS, UNITS, LAYERS, HEADS = 32, 48, 2, 4
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
FRAME = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))


def word_pieces(pieces):
    """Uncased BERT's tokenizer, with this vocabulary."""
    vocabulary = {piece: row for row, piece in enumerate(dict.fromkeys([*SPECIAL, *pieces]))}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = FRAME
    tokenizer.add_special_tokens(SPECIAL)
    return tokenizer


def write_bert(folder, *, unigram=False, pooling="mean_tokens", added=(), **config):
    """With `unigram`, it has a cased SentencePiece tokenizer, as multilingual models do."""
    folder.mkdir(parents=True, exist_ok=True)
    if unigram:
        pieces = [*SPECIAL, "▁", *(f"▁{w}" for w in [*WORDS, "Dog"]), *"abcdefghijklmnopqrstuvwxyz"]
        tokenizer = Tokenizer(models.Unigram([(p, -5.0) for p in dict.fromkeys(pieces)], unk_id=1))
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
        tokenizer.post_processor = FRAME
    else:
        tokenizer = word_pieces([*PIECES, "query"])
    tokenizer.add_tokens(list(added))
    tokenizer.save(str(folder / "tokenizer.json"))

    shape = {"model_type": "bert", "num_hidden_layers": LAYERS, "num_attention_heads": HEADS}
    shape |= {"intermediate_size": UNITS, "max_position_embeddings": 140}
    (folder / "config.json").write_text(json.dumps(shape | config))
    (folder / "1_Pooling").mkdir(exist_ok=True)
    (folder / "1_Pooling/config.json").write_text(json.dumps({f"pooling_mode_{pooling}": True}))
    safetensors.numpy.save_file(_weights(tokenizer.get_vocab_size()), folder / "model.safetensors")
    return folder


def write_cross_encoder(folder, classes=1):
    write_bert(folder, architectures=["BertForSequenceClassification"])
    draw, path = np.random.default_rng(1), folder / "model.safetensors"
    weights = safetensors.numpy.load_file(path)
    for name, units in (("pooler.dense", DIMENSIONS), ("classifier", classes)):
        weights[f"{name}.weight"] = draw.normal(0, 0.2, (units, DIMENSIONS)).astype("float32")
        weights[f"{name}.bias"] = draw.normal(0, 0.2, units).astype("float32")
    safetensors.numpy.save_file(weights, path)
    return folder


def _weights(tokens):
    draw, d = np.random.default_rng(0), DIMENSIONS
    weights = {
        "embeddings.word_embeddings.weight": draw.normal(0.1, 1, (tokens, d)),
        "embeddings.position_embeddings.weight": draw.normal(0, 0.2, (140, d)),
        "embeddings.token_type_embeddings.weight": draw.normal(0, 0.2, (2, d)),
    }
    norms = ["embeddings.LayerNorm"]
    for layer in (f"encoder.layer.{index}" for index in range(LAYERS)):
        dense = {f"attention.self.{part}": (d, d) for part in ("query", "key", "value")}
        dense |= {"attention.output.dense": (d, d)}
        dense |= {"intermediate.dense": (UNITS, d), "output.dense": (d, UNITS)}
        for name, shape in dense.items():
            weights[f"{layer}.{name}.weight"] = draw.normal(0, 0.12, shape)
            weights[f"{layer}.{name}.bias"] = draw.normal(0, 0.05, shape[0])
        norms += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
    for name in norms:
        weights |= {
            f"{name}.weight": draw.normal(1, 0.1, d),
            f"{name}.bias": draw.normal(0, 0.05, d),
        }
    return {name: values.astype("float32") for name, values in weights.items()}


def reference_states(folder, *texts):
    """BERT as its paper has it, in NumPy, for a text or a pair: the slow twin of our two forms."""
    from scipy.special import erf, softmax

    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    encoded = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(*texts)
    ids, segments = encoded.ids, encoded.type_ids

    def dense(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, x):
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    tables = {
        n: weights[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type")
    }
    x = norm(
        "embeddings",
        tables["word"][ids] + tables["position"][: len(ids)] + tables["token_type"][segments],
    )
    for layer in (f"encoder.layer.{index}" for index in range(LAYERS)):
        parts = (dense(f"{layer}.attention.self.{p}", x) for p in ("query", "key", "value"))
        heads = zip(*(np.hsplit(part, HEADS) for part in parts), strict=True)
        attended = np.hstack(
            [softmax(q @ k.T / q.shape[1] ** 0.5, axis=1) @ v for q, k, v in heads]
        )
        x = norm(
            f"{layer}.attention.output", x + dense(f"{layer}.attention.output.dense", attended)
        )
        hidden = dense(f"{layer}.intermediate.dense", x)
        x = norm(
            f"{layer}.output",
            x + dense(f"{layer}.output.dense", hidden * (1 + erf(hidden / 2**0.5)) / 2),
        )
    return x


def reference_logit(folder, a, b):
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    pooled = weights["pooler.dense.weight"] @ reference_states(folder, a, b)[0]
    pooled = np.tanh(pooled + weights["pooler.dense.bias"])
    return (weights["classifier.weight"] @ pooled + weights["classifier.bias"]).item()


def reference_cosine(folder, a, b, pool=lambda states: states.mean(axis=0)):
    u, v = (pool(reference_states(folder, text)) for text in (a, b))
    return u @ v / np.linalg.norm(u) / np.linalg.norm(v)
