"""`mpcnn` as one machine of a search. Files in the parent of `--out` put the events in order.

The worker "dying" dies in its first trial. The chief's untuned trial waits for the first trial of
the worker "steady", whose second lasts until the chief has made up for the dead one.
"""

import os
import sys
import time
from pathlib import Path

from keras_mpcnn.cli import main
from keras_mpcnn.tuning import search, tuner

NAME, SHARED = os.environ["KERASTUNER_TUNER_ID"], Path(sys.argv[-1]).parent
tuner.HEARTBEAT_SECONDS, tuner.SILENCE_SECONDS = 0.1, 5
try_training = tuner.try_training


def wait_for(event):
    while not (SHARED / event).exists():  # the test's own time limit ends a hang
        time.sleep(0.05)


def untuned_trial(prepared):
    wait_for("a worker finished a trial")
    return try_training(prepared)


def other_trial(prepared):
    if NAME == "dying":
        (SHARED / "a worker died").touch()
        os._exit(0)
    if NAME == "steady":
        wait_for("a worker died")
        if (SHARED / "a worker finished a trial").exists():
            wait_for("the chief finished a trial")
    result = try_training(prepared)
    (SHARED / f"{'the chief' if NAME == 'chief' else 'a worker'} finished a trial").touch()
    return result


search.try_training, tuner.try_training = untuned_trial, other_trial
sys.exit(main())
