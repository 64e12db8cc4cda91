"""MP-CNN as Keras layers, for any backend.

Both texts of a pair share every weight, so they travel as one batch: `StackTexts` puts the n first
texts above the n second ones, and the comparisons take the halves apart again. In the shapes that
the layers document, N = 2n.

    ids = StackTexts()(ids_a, ids_b)
    tokens = TokenEmbedding(vocabulary_size=1000, dimensions=50)(ids)
    views = HolisticConvolution(filters=100)(tokens)
    features = VerticalComparison()(views)

In place of `tokens`, the convolutions and `InfiniteWidth` also take vectors [N, L, d], such as
those of `keras.layers.Embedding(mask_zero=True)`.
"""

from keras_mpcnn.layers.adapted_cosine import AdaptedCosine as AdaptedCosine
from keras_mpcnn.layers.batch_renormalization import BatchRenormalization
from keras_mpcnn.layers.calibration import Calibration as Calibration
from keras_mpcnn.layers.contextual_tokens import ContextualTokens as ContextualTokens
from keras_mpcnn.layers.cosine_as_probabilities import (
    CosineAsProbabilities as CosineAsProbabilities,
)
from keras_mpcnn.layers.coverage import Coverage
from keras_mpcnn.layers.frame_texts import FramePairs as FramePairs
from keras_mpcnn.layers.frame_texts import FrameTexts as FrameTexts
from keras_mpcnn.layers.holistic_convolution import HolisticConvolution
from keras_mpcnn.layers.horizontal_comparison import HorizontalComparison
from keras_mpcnn.layers.infinite_width import InfiniteWidth
from keras_mpcnn.layers.join_texts import JoinTexts
from keras_mpcnn.layers.match_channels import MatchChannels
from keras_mpcnn.layers.match_rules import MatchRules as MatchRules
from keras_mpcnn.layers.own_model import OwnModel as OwnModel
from keras_mpcnn.layers.pair_attention import PairAttention
from keras_mpcnn.layers.pair_outputs import PairOutputs as PairOutputs
from keras_mpcnn.layers.per_dimension_convolution import PerDimensionConvolution
from keras_mpcnn.layers.reject_empty_texts import RejectEmptyTexts as RejectEmptyTexts
from keras_mpcnn.layers.relative_positions import RelativePositions as RelativePositions
from keras_mpcnn.layers.shortlist_cosine import EmbeddingCosine as EmbeddingCosine
from keras_mpcnn.layers.shortlist_cosine import WordCosine as WordCosine
from keras_mpcnn.layers.sparse_features import SparseFeatures
from keras_mpcnn.layers.spelling import Spelling
from keras_mpcnn.layers.stack_texts import StackTexts
from keras_mpcnn.layers.take_excerpts import BestWindow as BestWindow
from keras_mpcnn.layers.take_excerpts import TakeExcerpts as TakeExcerpts
from keras_mpcnn.layers.text_embedding import TextEmbedding as TextEmbedding
from keras_mpcnn.layers.token_embedding import TokenEmbedding
from keras_mpcnn.layers.transformer_block import TransformerBlock as TransformerBlock
from keras_mpcnn.layers.transformer_input import TransformerInput as TransformerInput
from keras_mpcnn.layers.vertical_comparison import VerticalComparison

# The public layers. The others are imported so that Keras can load a saved model that has them.
__all__ = [
    "BatchRenormalization",
    "Coverage",
    "HolisticConvolution",
    "HorizontalComparison",
    "InfiniteWidth",
    "JoinTexts",
    "MatchChannels",
    "PairAttention",
    "PerDimensionConvolution",
    "SparseFeatures",
    "Spelling",
    "StackTexts",
    "TokenEmbedding",
    "VerticalComparison",
]
