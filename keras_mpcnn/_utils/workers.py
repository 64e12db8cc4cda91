"""This process's role in a training on several machines, as TF_CONFIG describes it."""

import json
import os


def is_chief() -> bool:
    """Whether this process is the one that writes the checkpoint and the model."""
    try:
        config = json.loads(os.environ.get("TF_CONFIG", ""))
        role = "chief" if "chief" in config["cluster"] else "worker"
        return (config["task"]["type"], int(config["task"]["index"])) == (role, 0)
    except (ValueError, KeyError, TypeError):  # training reports a TF_CONFIG that it can't use
        return True
