"""`tune`: many trials, judged on dev, and the winner as an ordinary model."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import DEFAULT_VECTORS
from keras_mpcnn.errors import InputError
from keras_mpcnn.matcher import Matcher, StrPath, matcher_of, trained_model
from keras_mpcnn.prepare.preparation import prepare
from keras_mpcnn.prepare.prepared import Prepared, differences
from keras_mpcnn.prepare.sources import gather
from keras_mpcnn.report.figures import as_png
from keras_mpcnn.store import folder
from keras_mpcnn.training import train
from keras_mpcnn.tuning import workspace
from keras_mpcnn.tuning.hypermodel import OBJECTIVE, space_to_search, trial_results
from keras_mpcnn.tuning.plots import search_plot
from keras_mpcnn.tuning.space import Space
from keras_mpcnn.tuning.trial import try_training, with_options
from keras_mpcnn.tuning.tuner import Tuner, announce_trial

ALGORITHMS = ("random", "hyperband", "bayesian")
RECORD = "search.json"
_AS_GOOD = 0.001  # sums this near to the highest count as the best too

Trial = dict[str, Any]


def tune(
    data: Any,
    out: StrPath,
    dev: Any = None,
    test: Any = None,
    *,
    trials: int = 20,
    space: StrPath | None = None,
    algorithm: str = "random",
    preset: str = "default",
    vectors: StrPath = DEFAULT_VECTORS,
    teacher: Any = None,
    unlabelled: Any = None,
    init: StrPath | Matcher | None = None,
    **options: Any,
) -> Matcher | None:
    """Search `space`, a TOML file, and save the winner in `out`/best. Called again, it resumes.

    It gives the winner, whose `metrics["trials"]` lists all trials. A KerasTuner worker gets None.
    """
    out = Path(out).expanduser()
    if algorithm not in ALGORITHMS:
        raise InputError(
            f"There is no algorithm {algorithm!r}.\nChoose from {', '.join(ALGORITHMS)}."
        )
    if trials < 1:
        raise InputError(f"trials is {trials}.\nIt must be at least 1.")
    workspace.check_workspace(out, RECORD)
    folder.check_destination(out / "best")
    sources = gather(
        data, dev, test, teacher=teacher, unlabelled=unlabelled, init=trained_model(init)
    )
    searched = space_to_search(space, options, sources)
    prepared = prepare(sources, preset, os.fspath(vectors), options)
    record = _claim(out / RECORD, prepared, searched, algorithm)

    if "KERASTUNER_ORACLE_IP" in os.environ and "chief" not in os.getenv("KERASTUNER_TUNER_ID", ""):
        Tuner(prepared, searched, algorithm, trials, out).run()
        return None
    if not record["untuned"]:
        record["untuned"] = trial_results(try_training(prepared))
        announce_trial(1, record["untuned"])
        workspace.write_record(out / RECORD, record)
    finished: list[tuple[dict[str, Any], dict[str, float]]] = [({}, record["untuned"])]
    if trials > 1 and searched:
        tuner = Tuner(prepared, searched, algorithm, trials, out)
        tuner.run()
        finished += tuner.finished_trials()

    untuned = {name: prepared.config.options()[name] for name in searched}
    table = [_trial(n, untuned | own, results) for n, (own, results) in enumerate(finished, 1)]
    return _save_winner(prepared, searched, table, out)


def winner_of(trials: list[Trial]) -> Trial:
    """The thesis's rule: by the sum of the two dev metrics, and among the best by the first."""
    sound = [trial for trial in trials if not trial["diverged"]]
    if not sound:
        raise InputError("Every trial diverged.\nSearch lower values of learning_rate.")
    highest = max(trial["score"] for trial in sound)
    best = [trial for trial in sound if trial["score"] >= highest - _AS_GOOD]
    return max(best, key=lambda trial: next(iter(trial["dev"].values())))


def _claim(path: Path, prepared: Prepared, space: Space, algorithm: str) -> dict[str, Any]:
    """This search's record. KerasTuner itself would go on with any other search's trials."""
    spelled = {
        name: v if isinstance(v, list) else [v.low, v.high, v.log] for name, v in space.items()
    }
    identity = prepared.identity() | {"the space": spelled, "the algorithm": algorithm}
    if not path.exists():
        workspace.write_record(path, {"identity": identity, "untuned": None})
    record = workspace.read_record(path)
    if changed := differences(record["identity"], identity):
        raise InputError(
            f"{path.parent}: it holds a different search, which differs in: {', '.join(changed)}.\n"
            "Choose a new folder, or give the same data and options to resume that one."
        )
    return record


def _trial(number: int, options: dict[str, Any], results: dict[str, float]) -> Trial:
    # KerasTuner's workers send the metrics in no particular order.
    order = ("pearson", "spearman", "mse", "map", "mrr", "accuracy", "f1")
    dev = {name: results[f"dev_{name}"] for name in order if f"dev_{name}" in results}
    score = results[OBJECTIVE.name] if dev else None
    return {"trial": number, "options": options, "diverged": not dev, "score": score, "dev": dev}


def _save_winner(prepared: Prepared, space: Space, trials: list[Trial], out: Path) -> Matcher:
    # Its seed gives the same model again, so no trial has to keep or send its weights.
    winner = winner_of(trials)
    log.info(f"Trial {winner['trial']} wins. Training it again, to save it.")
    run = train(with_options(prepared, winner["options"]))
    metrics = run.trained.metrics | {"best_trial": winner["trial"], "trials": trials}
    matcher = matcher_of(replace(run, trained=replace(run.trained, metrics=metrics)))
    matcher.save(out / "best")
    if space:
        atomic.write(out / "search.png", as_png(search_plot(trials, winner, space)))
    return matcher
