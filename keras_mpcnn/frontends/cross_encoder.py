"""A cross-encoder of BERT's architecture: it reads the two texts of a pair as one sequence."""

from collections.abc import Sequence

import numpy as np

from keras_mpcnn.frontends.bert import INPUT_LAYER, Transformer, read_bert_config, read_bert_weights
from keras_mpcnn.frontends.bert_graph import onnx_encoder
from keras_mpcnn.store.weights import VECTORS
from keras_mpcnn.text.alphabet import encodable
from keras_mpcnn.text.hub import HubModel, tokenizer_of

_SEGMENTS = "embeddings.token_type_embeddings.weight"
_HEAD = ("pooler.dense.weight", "pooler.dense.bias", "classifier.weight", "classifier.bias")
_MAX_TOKENS = 512  # of both texts together
_BATCH = 16


class CrossEncoder:
    """It runs the accurate model's graph, which knows one segment and frames each text itself.

    So the table of vectors has every token once for each segment, after a row for padding.
    """

    def __init__(self, hub: HubModel) -> None:
        shape = read_bert_config(hub, "all")
        stored = hub.tensors(lambda name: name.endswith((_SEGMENTS, *_HEAD)))
        stored = {name.removeprefix("bert."): values for name, values in stored.items()}
        if missing := {_SEGMENTS, *_HEAD} - stored.keys():
            raise hub.refusal(f"its weights lack {min(missing)}, so it is no whole cross-encoder")
        if (classes := len(stored["classifier.bias"])) != 1:
            raise hub.refusal(f"it gives {classes} classes, and a teacher gives one score")
        self._head = [stored[name] for name in _HEAD]

        _, self._tokenizer = tokenizer_of(hub)
        self._tokenizer.enable_truncation(min(shape["positions"], _MAX_TOKENS))
        table, weights = read_bert_weights(hub, shape["layers"], self._tokenizer.get_vocab_size())
        shifts = stored[_SEGMENTS] - stored[_SEGMENTS][0]  # the positions hold the first segment's
        weights[VECTORS] = np.vstack([np.zeros_like(table[:1]), *(table + s for s in shifts)])
        weights[f"{INPUT_LAYER}/scale"] = np.ones(1, np.float32)
        self._tokens = len(table)

        start, *_, end = self._ids("a", "a")
        frame = Transformer(**shape, pooling="first", start_ids=[start], end_id=end)
        self._encode = onnx_encoder(frame, weights)

    def logits(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        """One for each pair. Higher is a better match."""
        pairs = [self._ids(a, b)[1:-1] for a, b in zip(text_a, text_b, strict=True)]
        by_length, logits = np.argsort([*map(len, pairs)]), np.empty(len(pairs))
        pooler, pooler_bias, classifier, bias = self._head
        for start in range(0, len(pairs), _BATCH):
            rows = by_length[start : start + _BATCH]
            ids = np.zeros((len(rows), len(pairs[rows[-1]])), np.int32)
            for padded, row in zip(ids, rows, strict=True):
                padded[: len(pairs[row])] = pairs[row]
            first_states = self._encode(ids)[0][:, 0]
            logits[rows] = np.tanh(first_states @ pooler.T + pooler_bias) @ classifier[0] + bias
        return logits

    def _ids(self, a: str, b: str) -> list[int]:
        encoded = self._tokenizer.encode(encodable(a), encodable(b))
        tokens = zip(encoded.ids, encoded.type_ids, strict=True)
        return [1 + token + segment * self._tokens for token, segment in tokens]
