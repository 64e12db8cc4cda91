"""`Matcher.evaluate`: the data's kind says which job's measurement is taken."""

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs, Texts
from keras_mpcnn.data.cells import folded, quoted
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.jobs.deduplicating import (
    measure_duplicates,
)
from keras_mpcnn.jobs.ranking import measure_search
from keras_mpcnn.jobs.routing import measure_routing
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.tasks.evaluation import Evaluation, Measurement, measure, warn_of_weak_result


def evaluate(
    scorer: Scorer,
    data: Pairs | Texts,
    examples: Texts | None = None,
    pooled: bool = False,
    other: Scorer | None = None,
) -> Evaluation:
    """Pairs are scored, or searched if `pooled`. Texts are linked to `examples`, or clustered."""
    if isinstance(data, Pairs) and other and other.task.kind != scorer.task.kind:
        raise InputError(
            f"This model's task is {scorer.task.describe()}, and the other's is "
            f"{other.task.describe()}, so their metrics differ.\nEvaluate each alone."
        )
    if isinstance(data, Texts) and examples:
        _warn_of_unfit_examples(data, examples)
    elif isinstance(data, Texts):
        log.info(
            f"{data.source}: comparing its clusters with those that dedupe finds. To measure "
            f"routing, pass {argument('examples')}."
        )

    def measured(model: Scorer) -> Measurement:
        if isinstance(data, Texts):
            return (
                measure_routing(model, data, examples)
                if examples
                else measure_duplicates(model, data)
            )
        model.task.check_labels(data)  # a wrong label fails before the scoring
        if pooled:
            return measure_search(model, data)
        return measure(model.task, data, *model.model_and_baseline(data))

    ours = measured(scorer)
    evaluation = ours.evaluation()
    warn_of_weak_result(data.source, evaluation)
    if other:
        evaluation["difference"] = ours.difference(measured(other))
    return evaluation


def _warn_of_unfit_examples(data: Texts, examples: Texts) -> None:
    known, texts = set(examples.clusters or ()), set(map(folded, examples.texts))
    if unknown := [cluster for cluster in data.clusters or () if cluster not in known]:
        log.warning(
            f"{data.source}: {len(unknown):,} texts have a label that no example has, such as "
            f"{quoted(unknown[0])}. They count as wrong."
        )
    if shared := sum(folded(text) in texts for text in data.texts):
        log.warning(
            f"{data.source}: {shared:,} of its {len(data):,} texts are among the examples, which "
            "flatters the figures."
        )
