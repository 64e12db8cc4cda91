"""Similarity, ranking and classification. Nothing outside this package branches on the task."""

from keras_mpcnn.tasks.classification import Binary, Multiclass
from keras_mpcnn.tasks.detection import detect_task, task_from_json
from keras_mpcnn.tasks.ranking import Ranking
from keras_mpcnn.tasks.similarity import Similarity
from keras_mpcnn.tasks.task import Task

__all__ = ["Binary", "Multiclass", "Ranking", "Similarity", "Task", "detect_task", "task_from_json"]
