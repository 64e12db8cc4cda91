"""Every preset's file of ids, in the engines that are not onnxruntime."""

from dataclasses import replace

import numpy as np
import onnx
import pytest

from benchmarks.engines import in_openvino, in_tract
from keras_mpcnn.export import formats
from keras_mpcnn.export.request import checked_request
from keras_mpcnn.jobs.sources import read_sources
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.prepare import Settings, prepare
from keras_mpcnn.presets import PRESETS
from keras_mpcnn.training.start import completed
from tests.support import SMALL, class_pairs, graded_pairs, passage, ranked_pairs
from tests.tiny_bert import write_bert

# TensorRT 10.15's table of operators has each of these. None gives a shape that depends on values.
PLAIN = set(
    """
    Abs Add And ArgMax Cast Clip Concat ConstantOfShape CumSum Div Equal Erf Exp Expand Flatten
    Gather GatherElements Gemm Greater GreaterOrEqual Identity LayerNormalization Less Log MatMul
    Max Min Mod Mul Neg Not Pad Range Reciprocal ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum ReduceSumSquare Relu Reshape ScatterND Shape Slice Softmax Softplus Split Sqrt
    Squeeze Sub Tanh Tile Transpose Unsqueeze Where
    """.split()  # noqa: SIM905
)
SHORT = [row[:2] for row in graded_pairs(3)] + [
    ("a dog", "a dog"),
    ("a dog", "nv-48 😀"),
    ("", "a"),
]
LONG = [("a dog", passage(22)), (f"{passage(7)} a cat", f"{passage(7)} red dog")]
CASES = [*((preset, "classes") for preset in PRESETS if preset != "reranker")]
CASES += [("default", "ranking"), ("reranker", "ranking"), ("accurate", "mpnet")]


@pytest.mark.parametrize(("preset", "kind"), CASES)
def test_a_file_of_ids_runs_in_openvino_and_tract(preset, kind, bert, cross_encoder, tmp_path):
    source = cross_encoder if preset == "reranker" else bert
    source = write_bert(tmp_path / "hub", model_type="mpnet") if kind == "mpnet" else source
    rows = ranked_pairs(10) if kind == "ranking" else class_pairs(60, [0, 1])
    options = SMALL | {"per_dim_filters": 2} if preset.startswith("mpcnn") else SMALL
    start = completed(prepare(read_sources(rows), Settings(preset, str(source), options))).start
    draw = np.random.default_rng(0)  # output layers may start as zeros, which would hide a fault
    drawn = {
        name: values if values.any() else draw.normal(0, 0.1, values.shape).astype("float32")
        for name, values in KerasModel.start(start).weights().items()
    }
    model, path = (
        KerasModel.restore(replace(start, weights=start.weights | drawn)),
        tmp_path / "m.onnx",
    )
    formats.export(model, checked_request(start.tokenizer, path, input="ids"))
    others = {node.op_type for node in onnx.load(path).graph.node} - PLAIN
    assert not others, others
    graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
    types = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
    only_for_floats = [node for node in graph.node if node.op_type in ("Clip", "CumSum")]
    assert {types[node.output[0]] for node in only_for_floats} <= {onnx.TensorProto.FLOAT}

    for engine in (in_openvino, in_tract):
        run, batches = engine(path), [SHORT, SHORT[:1], LONG[:1], LONG + SHORT[:1]]
        if (preset, engine) == ("reranker", in_tract):  # it compiles a long batch for minutes
            batches.pop()
        for pairs in batches:
            a, b = map(model.scorer.tokenize, zip(*pairs, strict=True))
            expected, everything = model.scorer.probabilities_of_ids(a, b), np.arange(len(pairs))
            found = run(a.padded(everything), b.padded(everything))
            np.testing.assert_allclose(found, expected, atol=1e-4, err_msg=engine.__name__)
