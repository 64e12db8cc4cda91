"""Training an earlier model further: what it keeps, and what may change."""

from dataclasses import asdict, replace

from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import DEFAULT_VECTORS, Config, DataConfig
from keras_mpcnn.data import Pairs
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.prepare.origins import Origin, Settings
from keras_mpcnn.prepare.sources import Sources
from keras_mpcnn.presets import configure
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks import Task

# The options that decide the shapes of the weights, or the meaning of a token id.
FIXED_OPTIONS = {
    *(asdict(Config().model).keys() - {"dropout", "feature_dropout", "train_vectors"}),
    *("tokenizer", "vocab_size", "unknown_rows", "unknown_std"),
}
OUTPUT_LAYERS = ("output/", "coverage_output/", "cosine_output/", "shortlist_output/")
_LAYERS_AFTER_COMPARISON = (*OUTPUT_LAYERS, "hidden/", "coverage_hidden/", "cosine/", "renorm/")


class ContinuedModel(Origin):
    def __init__(self, sources: Sources, settings: Settings, init: TrainedModel) -> None:
        super().__init__(sources, replace(settings, preset=init.preset))
        self.init = init
        before, asked = init.config.options(), init.config.with_options(settings.options).options()
        changed = sorted(n for n in FIXED_OPTIONS - {"symmetric"} if before[n] != asked[n])
        if settings.preset not in ("default", init.preset):
            changed.append("the preset")
        if (
            not settings.vectors.partition("@")[0]
            .rstrip("/")
            .endswith((DEFAULT_VECTORS, init.vectors))
        ):
            changed.append("the vectors")
        if changed:
            raise InputError(
                f"{argument('init')} keeps the model's layers, vocabulary and vectors, so it can't "
                f"change {', '.join(changed)}.\nLeave that out, or train a new model."
            )

    def task(self, train: Pairs, options: DataConfig) -> Task:
        """The model's own task, unless it has learnt none or the user asked for one."""
        if self.init.is_untrained or self.data_options.task or self.data_options.positive_label:
            return super().task(train, options)
        if not self.init.task.can_learn(train):
            raise InputError(
                f"{train.source}: its labels don't fit the model of {argument('init')}, whose task "
                f"is {self.init.task.describe()}.\nUse its labels, or pass {argument('task')} to "
                "give it a new last layer."
            )
        return self.init.task

    def config(self, task: Task, pairs: int | None = None) -> Config:
        """The model's own layers and tokens, with its preset's training options for the task."""
        usual, model = configure(self.init.preset, {}, task.kind, pairs), self.init.config.model
        if self.init.is_untrained:  # it has no layers after its transformer yet
            model = configure(self.init.preset, self.init.chosen_options(), task.kind).model
        elif task.kind != self.init.task.kind:  # a query and its answer can't be swapped
            model = replace(model, symmetric=model.symmetric and usual.model.symmetric)
        data = replace(self.init.config.data, task=None, positive_label=None)
        return Config(model, data, usual.training).with_options(self.settings.options)

    def model(self, task: Task, config: Config, train: Pairs) -> TrainedModel:
        init = self.init
        new_layers: tuple[str, ...] = ()
        if config.model.symmetric != init.config.model.symmetric and not init.is_untrained:
            log.info("The model's symmetry changes, so its layers after the filters start afresh.")
            new_layers = _LAYERS_AFTER_COMPARISON
        elif task.labels != init.task.labels and not init.is_untrained:
            log.info("The labels are new to the model, so it gets a new last layer.")
            new_layers = OUTPUT_LAYERS
        teacher = self.sources.teacher
        return TrainedModel(
            init.preset,
            init.vectors,
            config,
            task,
            init.tokenizer,
            {name: w for name, w in init.weights.items() if not name.startswith(new_layers)},
            init.baseline_weights,
            transformer=init.transformer,
            empty_matches_nothing=task.score_weights is not None,
            revisions={**init.revisions, **(teacher.revisions if teacher else {})},
        )
