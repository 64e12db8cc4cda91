"""What MP-CNN reads texts through: word vectors, a bi-encoder or a cross-encoder.

All that differs between them is behind `FrontEnd`, so no other package asks which a model has.
"""

from keras_mpcnn.config import ModelConfig
from keras_mpcnn.frontends.bi_encoder import BareEncoder, BiEncoder
from keras_mpcnn.frontends.cross_encoder import BareCrossEncoder, CrossEncoder
from keras_mpcnn.frontends.front_end import FrontEnd
from keras_mpcnn.frontends.own_model import OwnModel
from keras_mpcnn.frontends.word_vectors import WordVectors
from keras_mpcnn.store.trained import TrainedModel

__all__ = ["FrontEnd", "front_end_for", "front_end_of"]

_UNTRAINED: dict[type[FrontEnd], type[FrontEnd]] = {
    BiEncoder: BareEncoder,
    CrossEncoder: BareCrossEncoder,
}


def front_end_for(config: ModelConfig) -> type[FrontEnd]:
    """The kind of front end that a new model with these options gets."""
    if config.cross_encoder:
        return CrossEncoder
    return BiEncoder if config.context_layers else WordVectors


def front_end_of(trained: TrainedModel) -> FrontEnd:
    if trained.own_model:
        return OwnModel(trained)
    kind = front_end_for(trained.config.model)
    return (_UNTRAINED[kind] if trained.is_untrained else kind)(trained)
