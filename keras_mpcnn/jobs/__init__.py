"""What users do with a model, one module to a job.

A job that can be trained for is a `Job`. It owns how the user's data becomes pairs, what is held
out, and how the result is measured. `linking` and `deduplicating` work with any such model, and
each owns its threshold.
"""

from keras_mpcnn.jobs.pairs import Job, TrainingRequest
from keras_mpcnn.jobs.ranking import RankingJob
from keras_mpcnn.jobs.routing import RoutingJob
from keras_mpcnn.jobs.tables import MoreLabelsJob, TablesJob
from keras_mpcnn.jobs.unlabelled import TaughtJob, UntrainedJob

__all__ = ["Job", "TrainingRequest", "choose_job"]

# The last takes any data.
_JOBS = (TablesJob, MoreLabelsJob, TaughtJob, UntrainedJob, RoutingJob, RankingJob, Job)


def choose_job(request: TrainingRequest) -> Job:
    return next(filter(None, (job.of(request) for job in _JOBS)))
