"""Plumbing that every stage uses: safe writes, messages, JSON, nearest neighbours, ONNX graphs."""
