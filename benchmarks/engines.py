"""Opening a file that takes ids in OpenVINO and in tract. Each gives its probabilities."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

Run = Callable[[np.ndarray, np.ndarray], np.ndarray]


def in_openvino(path: Path) -> Run:
    import openvino

    # Or it may compute in bfloat16.
    model = openvino.Core().compile_model(str(path), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return lambda a, b: model({"ids_a": a, "ids_b": b})["probabilities"]


def in_tract(path: Path) -> Run:
    """It needs the shapes of the inputs, so it compiles the file once for each that it meets."""
    import tract

    @cache
    def compiled(*shapes: tuple[int, int]) -> Any:
        model = tract.onnx().load(path)
        for place, (pairs, length) in enumerate(shapes):
            model.set_input_fact(place, f"{pairs},{length},i32")
            model.set_output_fact(place, None)
        return model.into_model().into_runnable()

    return lambda a, b: compiled(a.shape, b.shape).run([a, b])[1].to_numpy().copy()
