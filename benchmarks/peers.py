"""What a user might score pairs with instead. Each takes raw texts and gives their cosines."""

from collections.abc import Callable

import numpy as np
import onnxruntime
import safetensors.numpy
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from keras_mpcnn.config import DEFAULT_VECTORS

Score = Callable[[np.ndarray, np.ndarray], np.ndarray]
Embed = Callable[[list[str]], np.ndarray]

_MINILM_ONNX = "Xenova/all-MiniLM-L6-v2"
_SORTED_BATCH = 32  # as in sentence-transformers


def cosines(embed: Embed, each_text_once: bool = True) -> Score:
    """With `each_text_once`, a text that recurs in a call is not embedded again."""

    def score(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        texts = [*dict.fromkeys([*a, *b])] if each_text_once else [*a, *b]
        rows = {text: row for row, text in enumerate(texts)}
        vectors = embed(texts)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.vecdot(*(vectors[[rows[text] for text in side]] for side in (a, b)))

    return score


def minilm(filename: str) -> Embed:
    """all-MiniLM-L6-v2 in stock onnxruntime, on all texts as one batch."""
    session = onnxruntime.InferenceSession(hf_hub_download(_MINILM_ONNX, f"onnx/{filename}"))
    tokenizer = Tokenizer.from_file(hf_hub_download(_MINILM_ONNX, "tokenizer.json"))
    tokenizer.enable_padding()  # to the batch's longest, not to the file's fixed 128

    def embed(texts: list[str]) -> np.ndarray:
        encoded = tokenizer.encode_batch_fast(texts)
        ids = np.array([text.ids for text in encoded])
        mask = np.array([text.attention_mask for text in encoded])
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        return np.einsum("ntd,nt->nd", session.run(None, inputs)[0], mask.astype(np.float32))

    return embed


def sorted_by_length(embed: Embed) -> Embed:
    """In small batches of texts of similar length, so that little is padding."""

    def embed_sorted(texts: list[str]) -> np.ndarray:
        order = np.argsort([len(text) for text in texts])
        batches = np.split(order, range(_SORTED_BATCH, len(texts), _SORTED_BATCH))
        vectors = np.vstack([embed([texts[row] for row in rows]) for rows in batches])
        return vectors[np.argsort(order)]

    return embed_sorted


def lookup_and_mean() -> Embed:
    """model2vec's method, the least that any model can do, on MiniLM's table of word vectors."""
    weights = safetensors.numpy.load_file(hf_hub_download(DEFAULT_VECTORS, "model.safetensors"))
    table = weights["embeddings.word_embeddings.weight"]
    tokenizer = Tokenizer.from_file(hf_hub_download(DEFAULT_VECTORS, "tokenizer.json"))
    tokenizer.no_padding()

    def embed(texts: list[str]) -> np.ndarray:
        encoded = tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return np.stack([table[text.ids].mean(axis=0) for text in encoded])

    return embed
