"""`tune`: many trials, compared on dev, with the best one saved as an ordinary model."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import DEFAULT_VECTORS
from keras_mpcnn.errors import InputError
from keras_mpcnn.jobs.sources import read_sources
from keras_mpcnn.matcher import Matcher, StrPath, as_plain_model
from keras_mpcnn.prepare import Prepared, Settings, prepare
from keras_mpcnn.prepare.fingerprint import differences, fingerprint
from keras_mpcnn.report.plots import as_png
from keras_mpcnn.store.destinations import check_model_destination
from keras_mpcnn.store.migrations.runs import options_added_since
from keras_mpcnn.tuning import workspace
from keras_mpcnn.tuning.hypermodel import OBJECTIVE, space_to_search, trial_results
from keras_mpcnn.tuning.plots import search_plot
from keras_mpcnn.tuning.space import Space
from keras_mpcnn.tuning.trial import columns_and_options, trained_matcher, try_training
from keras_mpcnn.tuning.tuner import Tuner, announce_trial, oracle_address, role

ALGORITHMS = ("random", "hyperband", "bayesian")
RECORD = "search.json"
_TIE_MARGIN = 0.001  # sums this near to the highest count as the best too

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
    """Search for the options that are best on dev, and save that model. Called again, it resumes.

    Args:
        data: The training pairs, as for `Matcher.fit`.
        out: The search's folder. The winner is saved in its `best`.
        dev: The pairs that trials are compared on. By default, some are held out.
        test: Pairs that only the winner is scored on.
        trials: How many to run in all. The first has the untuned options.
        space: A TOML file of the options to search. By default, a small space of ours.
        algorithm: "random", "hyperband" or "bayesian".
        preset: As for `Matcher`.
        vectors: As for `Matcher`.
        teacher: As for `Matcher.fit`.
        unlabelled: As for `Matcher.fit`.
        init: As for `Matcher.fit`.
        **options: Options to fix, which are then not searched, and the keywords of `read_pairs`.

    Returns:
        The winner, whose `metrics["trials"]` lists all trials. A KerasTuner worker gets None.

    Example:
        >>> len(tune("pairs.csv", "search", trials=2, epochs=1).metrics["trials"])
        2
    """
    out = Path(out).expanduser()
    if algorithm not in ALGORITHMS:
        raise InputError(
            f"There is no algorithm {algorithm!r}.\nChoose from {', '.join(ALGORITHMS)}."
        )
    if trials < 1:
        raise InputError(f"trials is {trials}.\nIt must be at least 1.")
    is_worker = role() == "worker"
    workspace.check_workspace(out, RECORD)
    check_model_destination(out / "best")
    columns, options = columns_and_options(options)
    sources = read_sources(
        data, dev, test, columns, teacher=teacher, unlabelled=unlabelled, init=as_plain_model(init)
    )
    searched = space_to_search(space, options, sources)
    if (out / RECORD).exists():  # an earlier release's search goes on as it began
        saved = workspace.read_record(out / RECORD)["identity"]
        earlier = options_added_since(saved, preset)
        options = {name: saved.get(name, value) for name, value in earlier.items()} | options
    prepared = prepare(sources, Settings(preset, os.fspath(vectors), options))
    record = _open_record(out / RECORD, prepared, searched, algorithm)

    tuner = Tuner(prepared, searched, algorithm, trials, out) if trials > 1 and searched else None
    if is_worker:
        if tuner:
            log.info(f"Asking the chief at {oracle_address()} for trials.")
            tuner.run()
        return None

    # A chief serves from before its own trial, so that no worker idles, until the winner is saved,
    # so that a late worker hears that the search is over.
    with tuner.serving_workers() if tuner else nullcontext():
        if not record["untuned"]:
            record["untuned"] = trial_results(try_training(prepared))
            announce_trial(1, record["untuned"])
            workspace.write_record(out / RECORD, record)
        finished: list[tuple[dict[str, Any], dict[str, float]]] = [({}, record["untuned"])]
        if tuner:
            tuner.run()
            finished += tuner.finished_trials()

        untuned = {name: prepared.config.options()[name] for name in searched}
        table = [
            _trial(n, untuned | values, results) for n, (values, results) in enumerate(finished, 1)
        ]
        return _save_winner(prepared, searched, table, out)


def winner_of(trials: list[Trial]) -> Trial:
    """The trial with the highest sum of the two dev metrics. The first metric breaks ties."""
    converged = [trial for trial in trials if not trial["diverged"]]
    if not converged:
        raise InputError("Every trial diverged.\nSearch lower values of learning_rate.")
    highest = max(trial["score"] for trial in converged)
    best = [trial for trial in converged if trial["score"] >= highest - _TIE_MARGIN]
    return max(best, key=lambda trial: next(iter(trial["dev"].values())))


def _open_record(path: Path, prepared: Prepared, space: Space, algorithm: str) -> dict[str, Any]:
    """Read or create search.json. A folder with a different search is refused, not resumed."""
    spelled = {
        name: v if isinstance(v, list) else [v.low, v.high, v.log] for name, v in space.items()
    }
    identity = fingerprint(prepared) | {"the space": spelled, "the algorithm": algorithm}
    if not path.exists():
        workspace.write_record(path, {"identity": identity, "untuned": None})
    record = workspace.read_record(path)
    if changed := differences(record["identity"], identity, prepared):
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
    matcher = trained_matcher(
        prepared.with_options(winner["options"]), best_trial=winner["trial"], trials=trials
    )
    matcher.save(out / "best")
    if space:
        atomic.write(out / "search.png", as_png(search_plot(trials, winner, space)))
    return matcher
