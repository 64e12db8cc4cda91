"""Running a study: every variant under the same configurations, each run saved as it ends."""

import os
import time
import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from keras_mpcnn._utils.formatting import without_nan
from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import OPTIONS_OF_THE_FRONT_END
from keras_mpcnn.errors import InputError
from keras_mpcnn.jobs.sources import Sources, read_sources
from keras_mpcnn.matcher import StrPath
from keras_mpcnn.modeling.keras_model import starting_model
from keras_mpcnn.modeling.weights import count_parameters
from keras_mpcnn.prepare import Prepared, Settings, prepare
from keras_mpcnn.prepare.fingerprint import Fingerprint, differences, fingerprint
from keras_mpcnn.presets import configure
from keras_mpcnn.store.migrations.runs import options_added_since
from keras_mpcnn.training.calibration import calibrate
from keras_mpcnn.tuning import workspace
from keras_mpcnn.tuning.clock import TimeEstimate
from keras_mpcnn.tuning.space import Study, located, read_study
from keras_mpcnn.tuning.study_report import summarize, write_report
from keras_mpcnn.tuning.trial import columns_and_options, dev_metrics, try_training

RUNS = "runs"


@dataclass
class _PlannedRun:
    variant: str
    trial: int
    parameters: int
    prepared: Prepared
    identity: dict[str, Any]

    def record_in(self, records: list[dict[str, Any]]) -> dict[str, Any] | None:
        """The finished run with the same data and options, from this study or any other."""
        return next(
            (r for r in records if not differences(r["identity"], self.identity, self.prepared)),
            None,
        )


def study(
    file: StrPath,
    out: StrPath,
    *,
    data: StrPath | None = None,
    dev: Any = None,
    test: Any = None,
    vectors: StrPath | None = None,
    trials: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Compare variants of a model, each trained under the same seeds and rates. It resumes.

    Args:
        file: A TOML file that lists the variants. docs/tuning.md describes it.
        out: The folder for the runs and the report.
        data: A file or a benchmark's name, in place of the study's own.
        dev: The pairs that choose each run's epoch. By default, some are held out.
        test: The pairs that the variants are compared on. Without any, that is dev.
        vectors: In place of the study's own.
        trials: The number of runs for each variant, in place of the study's own.
        **options: Options for all variants, and the keywords of `read_pairs`.

    Returns:
        What `study.json` holds. Each of its `variants` has `name`, `parameters` and `metrics`.

    Example:
        >>> file = "tuning/studies/wide.toml"
        >>> results = study(file, "runs", data="pairs.csv", trials=1, epochs=1)
        >>> [variant["name"] for variant in results["variants"]]
        ['lite', 'wide']
    """
    columns, options = columns_and_options(options)
    paths = {"data": data, "vectors": vectors}
    overrides: dict[str, Any] = {
        n: os.fspath(path) for n, path in paths.items() if path is not None
    }
    overrides |= {} if trials is None else {"trials": trials}
    described, out = read_study(Path(file).expanduser(), overrides, options), Path(out).expanduser()
    workspace.check_workspace(out, RUNS)
    return _run_study(described, read_sources(described.data, dev, test, columns), out)


def _run_study(study: Study, sources: Sources, out: Path) -> dict[str, Any]:
    records = [workspace.read_record(path) for path in sorted((out / RUNS).glob("*.json"))]
    plan = _plan(study, sources, [record["identity"] for record in records])
    pending = [run for run in plan if not run.record_in(records)]
    log.info(f"There are {len(pending)} of {len(plan)} runs to do.")

    clock = TimeEstimate([run.parameters for run in pending])
    for run in pending:
        if not run.record_in(records):
            record = _train(run, clock)
            workspace.write_record(out / RUNS / f"{uuid.uuid4().hex}.json", record)
            records.append(record)
            main = run.prepared.task.main_metric
            result = f"dev {main} {record['dev'][main]:.4f}" if record["dev"] else "diverged"
            log.info(
                f"Trial {run.trial}, {run.variant}: {result}. {clock.finish(record['seconds'])}"
            )
        else:
            clock.skip()

    if not any(record["dev"] for record in filter(None, (run.record_in(records) for run in plan))):
        raise InputError("Every run diverged.\nTry lower values of learning_rate.")
    runs: dict[str, list[dict[str, Any]]] = {variant.name: [] for variant in study.variants}
    for run in plan:
        runs[run.variant].append({**(run.record_in(records) or {}), "parameters": run.parameters})
    results = {
        "name": study.name,
        "data": Path(study.data).name,
        "vectors": plan[0].prepared.start.vectors,
        "split": "dev" if sources.test is None else "test",
        "options": dict(study.options),
        "configurations": study.configurations(),
    }
    results["variants"] = summarize(runs, str(results["split"]))
    write_report(results, out)
    return results


def _plan(study: Study, sources: Sources, finished: list[Fingerprint]) -> list[_PlannedRun]:
    """All runs, trial by trial. Building each variant once finds any that can't be built."""
    prepared_for: dict[Any, tuple[Prepared, Fingerprint]] = {}
    parameters: dict[str, int] = {}
    # An earlier release's study goes on as it began, so that its runs still count.
    earlier = {
        preset: {n: v for saved in finished for n, v in options_added_since(saved, preset).items()}
        for preset in {variant.preset for variant in study.variants}
    }
    plan = []
    for trial, configuration in enumerate(study.configurations(), 1):
        for variant in study.variants:
            options = {**earlier[variant.preset], **study.options_of(variant, configuration)}
            config = configure(variant.preset, options)
            shaping = (*OPTIONS_OF_THE_FRONT_END, "spelling")
            key = config.data, *(getattr(config.model, name) for name in shaping)
            if key not in prepared_for:
                shared = prepare(sources, Settings(variant.preset, study.vectors, options))
                prepared_for[key] = shared, fingerprint(shared, with_test=True)
            shared, identity = prepared_for[key]
            config = configure(variant.preset, options, shared.task.kind, len(shared.train.pairs))
            start = replace(shared.start, preset=variant.preset, config=config)
            if variant.name not in parameters:
                with located(f"The variant {variant.name!r}"):
                    parameters[variant.name] = count_parameters(starting_model(start))
            prepared, identity = replace(shared, start=start), identity | config.options()
            plan.append(
                _PlannedRun(variant.name, trial, parameters[variant.name], prepared, identity)
            )
    return plan


def _train(planned: _PlannedRun, clock: TimeEstimate) -> dict[str, Any]:
    started = time.perf_counter()
    run, test = try_training(planned.prepared, [clock]), planned.prepared.test
    record = {"identity": planned.identity, "dev": run and dev_metrics(run), "test": None}
    if run and test:
        scorer = calibrate(run, planned.prepared)[0].scorer
        probabilities = scorer.probabilities(test.text_a, test.text_b)
        record["test"] = without_nan(scorer.task.metrics(probabilities, test))
    return record | {"seconds": time.perf_counter() - started}
