"""Running a study: every variant under the same configurations, each run saved as it ends."""

import time
import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from keras_mpcnn._utils.messages import log
from keras_mpcnn.errors import InputError
from keras_mpcnn.modeling.network import count_parameters, restore_model
from keras_mpcnn.prepare.preparation import prepare
from keras_mpcnn.prepare.prepared import Prepared, differences
from keras_mpcnn.prepare.sources import Sources
from keras_mpcnn.presets import configure
from keras_mpcnn.tasks.evaluation import without_nan
from keras_mpcnn.tuning import workspace
from keras_mpcnn.tuning.clock import Clock
from keras_mpcnn.tuning.space import located
from keras_mpcnn.tuning.study_file import Study
from keras_mpcnn.tuning.study_report import write_report
from keras_mpcnn.tuning.summary import summarize
from keras_mpcnn.tuning.trial import dev_metrics, try_training

RUNS = "runs"


@dataclass
class _Planned:
    variant: str
    trial: int
    parameters: int
    prepared: Prepared
    identity: dict[str, Any]

    def among(self, records: list[dict[str, Any]]) -> dict[str, Any] | None:
        """A run counts for whatever asks for the same data and options, in any study."""
        return next((r for r in records if not differences(r["identity"], self.identity)), None)


def run_study(study: Study, sources: Sources, out: Path) -> dict[str, Any]:
    plan = _plan(study, sources)
    records = [workspace.read_record(path) for path in sorted((out / RUNS).glob("*.json"))]
    pending = [run for run in plan if not run.among(records)]
    log.info(f"There are {len(pending)} of {len(plan)} runs to do.")

    clock = Clock([run.parameters for run in pending])
    for run in pending:
        if not run.among(records):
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

    if not any(record["dev"] for record in filter(None, (run.among(records) for run in plan))):
        raise InputError("Every run diverged.\nTry lower values of learning_rate.")
    runs: dict[str, list[dict[str, Any]]] = {variant.name: [] for variant in study.variants}
    for run in plan:
        runs[run.variant].append({**(run.among(records) or {}), "parameters": run.parameters})
    results = {
        "name": study.name,
        "data": Path(study.data).name,
        "vectors": plan[0].prepared.vectors,
        "split": "dev" if sources.test is None else "test",
        "options": dict(study.options),
        "configurations": study.configurations(),
    }
    results["variants"] = summarize(runs, str(results["split"]))
    write_report(results, out)
    return results


def _plan(study: Study, sources: Sources) -> list[_Planned]:
    """All runs, trial by trial. Building each variant once finds any that can't be built."""
    prepared_for: dict[Any, tuple[Prepared, dict[str, Any]]] = {}
    parameters: dict[str, int] = {}
    plan = []
    for trial, configuration in enumerate(study.configurations(), 1):
        for variant in study.variants:
            options = study.options_of(variant, configuration)
            config = configure(variant.preset, options)
            key = (config.data, config.model.max_tokens)
            if key not in prepared_for:
                shared = prepare(sources, variant.preset, study.vectors, options)
                prepared_for[key] = shared, shared.identity(with_test=True)
            shared, identity = prepared_for[key]
            config = configure(variant.preset, options, shared.task.kind, len(shared.train.pairs))
            if variant.name not in parameters:
                with located(f"The variant {variant.name!r}"):
                    model = restore_model(
                        config.model, shared.first_weights, len(shared.task.labels)
                    )
                parameters[variant.name] = count_parameters(model)
            prepared = replace(shared, preset=variant.preset, config=config)
            plan.append(
                _Planned(
                    variant.name,
                    trial,
                    parameters[variant.name],
                    prepared,
                    identity | config.options(),
                )
            )
    return plan


def _train(planned: _Planned, clock: Clock) -> dict[str, Any]:
    started = time.perf_counter()
    run, test = try_training(planned.prepared, [clock]), planned.prepared.test
    record = {"identity": planned.identity, "dev": run and dev_metrics(run), "test": None}
    if run and test:
        probabilities = run.scorer.probabilities(test.text_a, test.text_b)
        record["test"] = without_nan(run.trained.task.metrics(probabilities, test))
    return record | {"seconds": time.perf_counter() - started}
