"""The vector that `search` shortlists by, as an ONNX graph from `text` to `embedding`."""

import numpy as np
import onnx
from onnx import TensorProto

from keras_mpcnn._utils.arrays import smallest_exact
from keras_mpcnn._utils.onnx_builder import GraphBuilder, as_model, insert
from keras_mpcnn.export.onnx_tokenizer import tokenizer_graph
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.runtime.transformer_graph import GRAPH_NAME, add_transformer
from keras_mpcnn.store.trained import PROJECTION, VECTORS, TrainedModel


def build_encoder(source: KerasModel, takes_text: bool) -> onnx.ModelProto:
    trained = source.trained
    op = GraphBuilder(GRAPH_NAME if trained.transformer else "encoder")
    vectors = (_transformer_embedding if trained.transformer else _weighted_sum)(op, trained)
    op("Div", vectors, op("Max", op("ReduceL2", vectors, [1]), np.float32(1e-12)), name="embedding")

    embedder = source.scorer.shortlist_embedder
    inputs = [] if takes_text else [("ids", TensorProto.INT32, ["n", None])]
    graph = op.graph(
        inputs, [("embedding", TensorProto.FLOAT, ["n", embedder.embed([""]).shape[1]])]
    )
    if takes_text:
        insert(graph, 0, tokenizer_graph(trained.tokenizer, ["text"], output="ids"))
    return as_model(graph, {"encoder": embedder.digest})


def _weighted_sum(op: GraphBuilder, trained: TrainedModel) -> str:
    embedder = trained.static_shortlist
    rows = op("Cast", op("Gather", smallest_exact(embedder.vectors), "ids"), to=TensorProto.FLOAT)
    weights = op("Unsqueeze", op("Gather", embedder.token_weights, "ids"), [1])
    return op("Squeeze", op("MatMul", weights, rows), [1])


def _transformer_embedding(op: GraphBuilder, trained: TrainedModel) -> str:
    assert trained.transformer
    ids, weights = op("Cast", "ids", to=TensorProto.INT64), trained.weights
    _, embeddings = add_transformer(op, trained.transformer, weights, ids, weights[VECTORS])
    if PROJECTION in weights:
        embeddings = op("MatMul", embeddings, weights[PROJECTION])
    has_text = op("Cast", op("Min", op("Slice", ids, [0], [1], [1]), 1), to=TensorProto.FLOAT)
    return op("Mul", embeddings, has_text)
