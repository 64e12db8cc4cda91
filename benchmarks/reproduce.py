"""The published models on GloVe, with the sources' tokenizer and settings, beside their figures."""

from benchmarks.experiments import Experiment, parser, run_all

# The reference's rate and L2 for WikiQA. The preset has those for TrecQA.
_WIKIQA = {"learning_rate": 2.5e-4, "l2": 1.1e-4, "max_tokens": 40, "patience": 3}

EXPERIMENTS = [
    Experiment("sick", "lite", "r .8637 to .8716"),
    Experiment(
        "msrvid",
        "lite",
        "r .8668 to .9090 (MP-CNN)",
        {"batch_size": 16, "l2": 1e-3, "max_epochs": 32},
    ),
    Experiment("sick", "smcnn-comp", "r .0432 below MP-CNN"),
    Experiment("wikiqa", "lite", "MAP .6815 to .7009", _WIKIQA),
    Experiment("trecqa", "lite", "MAP .7561 to .7840", {"epochs": 5}, seeds=(0, 1, 2, 3, 11)),
    Experiment("sick", "mpcnn", "r .8686 / ρ .8047", seeds=(0, 1, 11)),
]

if __name__ == "__main__":
    command = parser(__doc__, [experiment.name for experiment in EXPERIMENTS], "reproduce")
    command.add_argument(
        "--vectors", default="glove", help="a file of vectors (default: download 840B)"
    )
    arguments = command.parse_args()
    shared = {"vectors": arguments.vectors, "tokenizer": "treebank", "vocab_size": 200_000}
    run_all(EXPERIMENTS, arguments, "published", **shared)
