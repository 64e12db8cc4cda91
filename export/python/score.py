"""With onnxruntime alone: python score.py MODEL.onnx TEXT_A TEXT_B [TEXT_A TEXT_B]..."""

import json
import os
import sys

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # before onnxruntime is imported
import onnxruntime

if len(sys.argv) < 4 or len(sys.argv) % 2:
    sys.exit(__doc__)
model, *texts = sys.argv[1:]

session = onnxruntime.InferenceSession(model)  # slow, so a service does it once
(scores,) = session.run(["score"], {"text_a": texts[::2], "text_b": texts[1::2]})
print(json.dumps(scores.tolist()))
