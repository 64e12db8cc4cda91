import numpy as np
import onnx
import pytest
from onnx import TensorProto
from tokenizers import Tokenizer, models, pre_tokenizers

from keras_mpcnn.export.onnx_builder import GraphBuilder, as_model
from tests.support import WORDS


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MPCNN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def teacher_folder(tmp_path_factory):
    """A hub model whose cosine is the overlap of two texts' words."""
    folder = tmp_path_factory.mktemp("teacher")
    vocabulary = {word: row for row, word in enumerate(["[PAD]", "[UNK]", *WORDS])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    op = GraphBuilder("teacher")
    op("Gather", np.eye(len(vocabulary), dtype="float32"), "input_ids", name="last_hidden_state")
    graph = op.graph(
        [(name, TensorProto.INT64, [None, None]) for name in ("input_ids", "attention_mask")],
        [("last_hidden_state", TensorProto.FLOAT, [None, None, len(vocabulary)])],
    )
    (folder / "onnx").mkdir()
    onnx.save(as_model(graph, {}), folder / "onnx/model.onnx")
    return folder
