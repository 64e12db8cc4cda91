import argparse
import shlex
import timeit
from pathlib import Path

from keras_mpcnn import Matcher, Pairs
from keras_mpcnn._utils.formatting import markdown_table
from keras_mpcnn._utils.messages import log
from keras_mpcnn.cli.arguments import Commands, add_command, show, user_path
from keras_mpcnn.data.demo import EXAMPLES, demo_splits
from keras_mpcnn.store.destinations import check_model_destination

_TEACHER_PAIRS = 30_000


def add_demo(commands: Commands) -> None:
    parser = add_command(commands, "demo", run_demo)
    parser.add_argument(
        "--out",
        default="demo-model",
        metavar="DIR",
        type=user_path,
        help="for the fast model, with the accurate one in DIR-accurate (default: demo-model)",
    )


def run_demo(arguments: argparse.Namespace) -> None:
    """Train both models to find duplicate support requests, on data that comes with the package."""
    out, splits = arguments.out, demo_splits()
    accurate_out = Path(f"{out}-accurate")
    for path in (out, accurate_out):
        check_model_destination(path)
    data = (splits.train, splits.dev, splits.test)
    log.info(
        f"Training on {len(splits.train):,} model-labelled pairs of support requests. Dev and "
        "test hold only topics that training never sees.\n\n1 of 2: the accurate model"
    )
    Matcher("accurate", task="classification").fit(*data).save(accurate_out)
    accurate = Matcher.load(accurate_out)
    log.info("\n2 of 2: the fast model, taught by the accurate one")
    student = Matcher(task="classification", teacher_pairs=_TEACHER_PAIRS)
    student.fit(*data, teacher=accurate).save(out)
    fast = Matcher.load(out)

    assert splits.test
    lines = [_results_table(accurate, fast, splits.test), "", _examples_table(accurate, fast), ""]
    lines += [f'Try your own: mpcnn predict {shlex.quote(str(accurate_out))} "one text" "another"']
    show(arguments, fast.metrics, "\n".join(lines))


def _results_table(accurate: Matcher, fast: Matcher, test: Pairs) -> str:
    # No text recurs in these, so that the accurate model gains nothing from its cache.
    texts = list(dict.fromkeys([*test.text_a, *test.text_b]))
    pairs = list(zip(texts[::2], texts[1::2], strict=False))
    jobs = {
        # Indexing embeds each text with the frozen transformer, which is all that its cosine takes.
        "untuned MiniLM": (accurate.metrics["baseline"], lambda: accurate.index(texts)),
        "accurate": (accurate.metrics, lambda: accurate.predict(pairs)),
        "fast": (fast.metrics, lambda: fast.predict(pairs)),
    }
    rows = [["model", f"accuracy on {len(test):,} test pairs", "pairs/s"]]
    for name, (metrics, job) in jobs.items():
        seconds = min(timeit.repeat(job, number=1, repeat=4))
        rows.append([name, f"{metrics['test']['accuracy']:.3f}", f"{len(pairs) / seconds:,.0f}"])
    return markdown_table(rows)


def _examples_table(accurate: Matcher, fast: Matcher) -> str:
    rows = [["one text", "another", "accurate", "fast"]]
    predictions = (matcher.predict_details(EXAMPLES) for matcher in (accurate, fast))
    for pair, *results in zip(EXAMPLES, *predictions, strict=True):
        rows.append([*pair, *(f"{result['score']:.2f} {result['label']}" for result in results)])
    return markdown_table(rows)
