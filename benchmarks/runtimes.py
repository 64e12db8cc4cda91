"""The exports' sizes and accuracy, and each runtime's latency. Run `make test-recipes` first."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.engines import Run, in_openvino, in_tract
from benchmarks.experiments import parser
from keras_mpcnn import Matcher
from keras_mpcnn._utils.formatting import markdown_table
from keras_mpcnn.data import read_split
from keras_mpcnn.runtime.onnx_engine import open_session

RECIPES = Path(__file__).parents[1] / "export"
TEST = read_split("sick", "test")
PAIRS = list(zip(TEST.text_a, TEST.text_b, strict=True))[::10]
SMALL_VOCABULARY = 5000

# The milliseconds of each pair, alone.
_JAVASCRIPT = """async (ort, model, pairs) => {
  const session = await ort.InferenceSession.create(model), times = [];
  for (const [a, b] of [...pairs, ...pairs]) {
    const started = performance.now();
    await session.run({ text_a: new ort.Tensor([a]), text_b: new ort.Tensor([b]) });
    times.push(performance.now() - started);
  }
  return times.slice(pairs.length);
}"""


def model(out: Path, name: str, **options: Any) -> Matcher:
    if not (out / name).exists():
        Matcher(**options).fit("sick").save(out / name)
    return Matcher.load(out / name)


def sizes(out: Path) -> None:
    rows = [["model", "stored as", "MB", "SICK test r"]]
    for name, options in (("default", {}), ("small", {"vocab_size": SMALL_VOCABULARY})):
        for quantize in (None, "int8"):
            path = out / f"{name}-{quantize}.onnx"
            size = model(out, name, **options).export(path, quantize=quantize)["bytes"]
            texts = {"text_a": TEST.text_a, "text_b": TEST.text_b}
            (scores,) = open_session(path.read_bytes()).run(["score"], texts)
            r = np.corrcoef(scores, np.array(TEST.labels))[0, 1]
            rows.append([name, quantize or "float32", f"{size / 1e6:.1f}", f"{r:.4f}"])
    print(markdown_table(rows))


def latency(out: Path) -> None:
    import keras
    import tensorflow as tf
    from ai_edge_litert.interpreter import Interpreter

    matcher, rows = model(out, "default"), [["runtime", "file", "MB", "ms a pair"]]
    texts = [{"text_a": [a], "text_b": [b]} for a, b in PAIRS]
    ids = [{"ids_a": matcher.tokenize([a]), "ids_b": matcher.tokenize([b])} for a, b in PAIRS]

    def in_onnxruntime(inputs: list[Any], path: Path) -> float:
        return _each(partial(open_session(path.read_bytes()).run, ["score"]), inputs)

    def in_engine(engine: Callable[[Path], Run], path: Path) -> float:
        run = engine(path)
        return _each(lambda own: run(*own.values()), ids)

    def in_tensorflow(path: Path) -> float:
        loaded = tf.saved_model.load(str(path))
        tensors = [{name: tf.constant(value) for name, value in own.items()} for own in texts]
        return _each(lambda own: loaded.signatures["serving_default"](**own), tensors)

    def in_litert(path: Path) -> float:
        runner = Interpreter(model_path=str(path)).get_signature_runner()
        return _each(lambda own: runner(**own), ids)

    def in_keras(path: Path) -> float:
        return _each(keras.models.load_model(path).predict_on_batch, [[*i.values()] for i in ids])

    cases: list[tuple[str, str, dict[str, Any], Callable[[Path], float]]] = [
        ("onnxruntime, Python", "text.onnx", {}, partial(in_onnxruntime, texts)),
        ("onnxruntime, Python", "int8.onnx", {"quantize": "int8"}, partial(in_onnxruntime, texts)),
        ("onnxruntime, Python", "ids.onnx", {"input": "ids"}, partial(in_onnxruntime, ids)),
        ("OpenVINO", "ids.onnx", {"input": "ids"}, partial(in_engine, in_openvino)),
        ("tract", "ids.onnx", {"input": "ids"}, partial(in_engine, in_tract)),
        ("Node", "text.onnx", {}, _in_node),
        ("Chromium", "int8.onnx", {"quantize": "int8"}, _in_chromium),
        ("Spark", "text.onnx", {}, _in_spark),
        ("TensorFlow", "saved", {"format": "savedmodel"}, in_tensorflow),
        ("LiteRT", "ids.tflite", {}, in_litert),
        ("Keras", "ids.keras", {}, in_keras),
    ]
    for runtime, name, kind, milliseconds in cases:
        size = matcher.export(path := out.resolve() / name, **kind)["bytes"]
        rows.append([runtime, name, f"{size / 1e6:.1f}", f"{milliseconds(path):.2f}"])
    print(markdown_table(rows))


def _each(score: Callable[[Any], Any], inputs: list[Any]) -> float:
    for _ in range(2):  # the first pass warms up
        started = time.perf_counter()
        for own in inputs:
            score(own)
    return 1000 * (time.perf_counter() - started) / len(inputs)


def _in_node(path: Path) -> float:
    arguments = f'require("onnxruntime-node"), {json.dumps(str(path))}, {json.dumps(PAIRS)}'
    script = f"({_JAVASCRIPT})({arguments}).then((times) => console.log(JSON.stringify(times)))"
    printed = subprocess.check_output(["node"], input=script, cwd=RECIPES / "node", text=True)
    return float(np.mean(json.loads(printed)))


def _in_chromium(path: Path) -> float:
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as site, sync_playwright() as playwright:
        Path(site, "ort").symlink_to(RECIPES / "browser/node_modules/onnxruntime-web/dist")
        Path(site, "model.onnx").symlink_to(path)
        handler = partial(SimpleHTTPRequestHandler, directory=site)
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(f"http://127.0.0.1:{server.server_port}/")
            ort = 'await import("/ort/ort.wasm.min.mjs")'
            times = page.evaluate(f'async (p) => ({_JAVASCRIPT})({ort}, "model.onnx", p)', PAIRS)
            server.shutdown()
    return float(np.mean(times))


def _in_spark(path: Path) -> float:
    """The whole job on 500,000 rows, in local mode."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with tempfile.TemporaryDirectory() as scratch:
        text_a, text_b = ((list(side) * 102)[:500_000] for side in (TEST.text_a, TEST.text_b))
        table, source = pa.table({"text_a": text_a, "text_b": text_b}), Path(scratch, "pairs")
        pq.write_to_dataset(table, source, max_rows_per_file=125_000, row_group_size=125_000)
        command = [Path(sys.executable).with_name("spark-submit"), "--master", "local[2]"]
        command += ["--conf", "spark.ui.enabled=false", RECIPES / "spark/score.py"]
        local = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
        started = time.perf_counter()
        arguments = [*map(str, command), str(path), str(source), f"{scratch}/scored"]
        subprocess.run(arguments, env=local, check=True, capture_output=True)
    return 1000 * (time.perf_counter() - started) / len(table)


PARTS = {part.__name__: part for part in (sizes, latency)}

if __name__ == "__main__":
    arguments = parser(__doc__, list(PARTS), "runtimes").parse_args()
    for name in arguments.only or PARTS:
        PARTS[name](arguments.out)
