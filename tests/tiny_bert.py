"""A hub model of BERT's family, small enough to write in each test run."""

import json

import numpy as np
import safetensors.numpy
from tokenizers import (
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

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


def byte_pairs():
    """RoBERTa's kind of tokenizer."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder, alphabet = decoders.ByteLevel(), pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(special_tokens=SPECIAL, initial_alphabet=alphabet)
    tokenizer.train_from_iterator([" " + " ".join(WORDS)], trainer)
    return tokenizer


def write_bert(folder, *, unigram=False, pooling="mean_tokens", added=(), **config):
    """With `unigram`, it has a cased SentencePiece tokenizer, as multilingual models do."""
    folder.mkdir(parents=True, exist_ok=True)
    family = config.get("model_type", "bert")
    if family == "roberta":
        tokenizer = byte_pairs()
    elif unigram:
        pieces = [*SPECIAL, "▁", *(f"▁{w}" for w in [*WORDS, "Dog"]), *"abcdefghijklmnopqrstuvwxyz"]
        tokenizer = Tokenizer(models.Unigram([(p, -5.0) for p in dict.fromkeys(pieces)], unk_id=1))
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
        tokenizer.post_processor = FRAME
    else:
        tokenizer = word_pieces([*PIECES, "query"])
    if family != "bert":
        tokenizer.post_processor = processors.RobertaProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_tokens(list(added))
    tokenizer.save(str(folder / "tokenizer.json"))

    shape = {"model_type": "bert", "num_hidden_layers": LAYERS, "num_attention_heads": HEADS}
    shape |= {"intermediate_size": UNITS, "max_position_embeddings": 140}
    (folder / "config.json").write_text(json.dumps(shape | config))
    (folder / "1_Pooling").mkdir(exist_ok=True)
    (folder / "1_Pooling/config.json").write_text(json.dumps({f"pooling_mode_{pooling}": True}))
    weights = _weights(tokenizer.get_vocab_size(), family)
    safetensors.numpy.save_file(weights, folder / "model.safetensors")
    return folder


def write_cross_encoder(folder, classes=1, family="bert"):
    labels = {index: f"class {index}" for index in range(classes)}
    head = [f"{family.title()}ForSequenceClassification"]
    write_bert(folder, architectures=head, model_type=family, id2label=labels)
    draw, path = np.random.default_rng(1), folder / "model.safetensors"
    weights = safetensors.numpy.load_file(path)
    for name, units in zip(_head_names(family), (DIMENSIONS, classes), strict=True):
        weights[f"{name}.weight"] = draw.normal(0, 0.2, (units, DIMENSIONS)).astype("float32")
        weights[f"{name}.bias"] = draw.normal(0, 0.2, units).astype("float32")
    safetensors.numpy.save_file(weights, path)
    return folder


def _head_names(family):
    if family == "bert":
        return "pooler.dense", "classifier"
    return "classifier.dense", "classifier.out_proj"


def _attention_names(family):
    """The query's, the key's, the value's, the output's, and the start of the norm's."""
    if family == "mpnet":
        return *(f"attention.attn.{part}" for part in "qkvo"), "attention"
    inputs = (f"attention.self.{part}" for part in ("query", "key", "value"))
    return *inputs, "attention.output.dense", "attention.output"


def _weights(tokens, family):
    draw, d = np.random.default_rng(0), DIMENSIONS
    weights = {
        "embeddings.word_embeddings.weight": draw.normal(0.1, 1, (tokens, d)),
        "embeddings.position_embeddings.weight": draw.normal(0, 0.2, (140, d)),
        "embeddings.token_type_embeddings.weight": draw.normal(0, 0.2, (2, d)),
    }
    if family == "mpnet":
        del weights["embeddings.token_type_embeddings.weight"]
        weights["encoder.relative_attention_bias.weight"] = draw.normal(0, 1, (32, HEADS))
    norms, (*attention, after_attention) = ["embeddings.LayerNorm"], _attention_names(family)
    for layer in (f"encoder.layer.{index}" for index in range(LAYERS)):
        dense = dict.fromkeys(attention, (d, d))
        dense |= {"intermediate.dense": (UNITS, d), "output.dense": (d, UNITS)}
        for name, shape in dense.items():
            weights[f"{layer}.{name}.weight"] = draw.normal(0, 0.12, shape)
            weights[f"{layer}.{name}.bias"] = draw.normal(0, 0.05, shape[0])
        norms += [f"{layer}.{after_attention}.LayerNorm", f"{layer}.output.LayerNorm"]
    for name in norms:
        weights |= {
            f"{name}.weight": draw.normal(1, 0.1, d),
            f"{name}.bias": draw.normal(0, 0.05, d),
        }
    return {name: values.astype("float32") for name, values in weights.items()}


def reference_states(folder, *texts):
    """The model as its paper has it, for a text or a pair: the slow twin of our two forms."""
    from scipy.special import erf, softmax

    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    encoded = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(*texts)
    ids, family = encoded.ids, _family(folder)
    *qkv, output, after_attention = _attention_names(family)

    def dense(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, x):
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    x = weights["embeddings.word_embeddings.weight"][ids]
    x = x + weights["embeddings.position_embeddings.weight"][2 * (family != "bert") :][: len(ids)]
    biases = np.zeros(HEADS)
    if family == "mpnet":
        buckets = [[_bucket(key - query) for key in range(len(ids))] for query in range(len(ids))]
        biases = weights["encoder.relative_attention_bias.weight"].T[:, buckets]
    else:
        x = x + weights["embeddings.token_type_embeddings.weight"][encoded.type_ids]
    x = norm("embeddings", x)
    for layer in (f"encoder.layer.{index}" for index in range(LAYERS)):
        heads = zip(*(np.hsplit(dense(f"{layer}.{p}", x), HEADS) for p in qkv), biases, strict=True)
        attended = np.hstack(
            [softmax(q @ k.T / q.shape[1] ** 0.5 + bias, axis=1) @ v for q, k, v, bias in heads]
        )
        x = norm(f"{layer}.{after_attention}", x + dense(f"{layer}.{output}", attended))
        hidden = dense(f"{layer}.intermediate.dense", x)
        x = norm(
            f"{layer}.output",
            x + dense(f"{layer}.output.dense", hidden * (1 + erf(hidden / 2**0.5)) / 2),
        )
    return x


def _family(folder):
    return json.loads((folder / "config.json").read_text())["model_type"]


def _bucket(distance):
    starts = [*range(1, 9), 12, 16, 23, 32, 46, 64, 91]  # 8 times the powers of the root of 2
    return 16 * (distance > 0) + sum(abs(distance) >= start for start in starts)


def reference_logits(folder, a, b):
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    hidden, output = _head_names(_family(folder))
    pooled = weights[f"{hidden}.weight"] @ reference_states(folder, a, b)[0]
    pooled = np.tanh(pooled + weights[f"{hidden}.bias"])
    return weights[f"{output}.weight"] @ pooled + weights[f"{output}.bias"]


def reference_cosine(folder, a, b, pool=lambda states: states.mean(axis=0)):
    u, v = (pool(reference_states(folder, text)) for text in (a, b))
    return u @ v / np.linalg.norm(u) / np.linalg.norm(v)
