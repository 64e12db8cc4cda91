"""What the labels mean: similarity, ranking or classification.

A `Task` turns labels into training targets, and probabilities into scores and metrics. The modules
beside it fit baselines and thresholds, and evaluate.
"""

from keras_mpcnn.tasks.classification import Binary, Multiclass
from keras_mpcnn.tasks.detection import detect_task, task_from_json
from keras_mpcnn.tasks.ranking import Ranking
from keras_mpcnn.tasks.similarity import Similarity
from keras_mpcnn.tasks.task import Task

__all__ = ["Binary", "Multiclass", "Ranking", "Similarity", "Task", "detect_task", "task_from_json"]
