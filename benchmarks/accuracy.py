"""The default model with no options, on each benchmark's test set."""

from benchmarks.experiments import Experiment, parser, run_all

EXPERIMENTS = [
    Experiment("sick", "default", ".880"),
    Experiment("stsb", "default", ".815"),
    Experiment("msrp", "default", ".765"),
    Experiment("wikiqa", "default", ".715"),
    Experiment("trecqa", "default", ".775"),
    Experiment("walmart-amazon", "default", "F1 .84"),
    Experiment("medical", "default", "none"),
    Experiment("snli", "default", "none", seeds=(0,)),
]

if __name__ == "__main__":
    command = parser(__doc__, [experiment.name for experiment in EXPERIMENTS], "accuracy")
    run_all(EXPERIMENTS, command.parse_args(), "target")
