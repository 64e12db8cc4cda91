"""The vector that `search` shortlists by, as an ONNX graph from `text` to `embedding`."""

import onnx
from onnx import TensorProto

from keras_mpcnn._utils.arrays import smallest_exact
from keras_mpcnn._utils.onnx_builder import GraphBuilder, as_model, insert
from keras_mpcnn.export.onnx_tokenizer import tokenizer_graph
from keras_mpcnn.modeling.keras_model import KerasModel


def build_encoder(source: KerasModel, takes_text: bool) -> onnx.ModelProto:
    embedder = source.trained.static_shortlist
    op = GraphBuilder("encoder")
    rows = op("Cast", op("Gather", smallest_exact(embedder.vectors), "ids"), to=TensorProto.FLOAT)
    weights = op("Unsqueeze", op("Gather", embedder.token_weights, "ids"), [1])
    sums = op("Squeeze", op("MatMul", weights, rows), [1])
    lengths = op("Max", op("ReduceL2", sums, [1]), embedder.token_weights.dtype.type(1e-12))
    op("Div", sums, lengths, name="embedding")

    inputs = [] if takes_text else [("ids", TensorProto.INT32, ["n", None])]
    graph = op.graph(inputs, [("embedding", TensorProto.FLOAT, ["n", embedder.vectors.shape[1]])])
    if takes_text:
        insert(graph, 0, tokenizer_graph(embedder.tokenizer, ["text"], output="ids"))
    return as_model(graph, {"encoder": embedder.digest})
