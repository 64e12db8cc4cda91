"""`Matcher`, the object that users hold. Each method reads its arguments and calls a stage."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, Unpack, cast, overload

import numpy as np

from keras_mpcnn._utils.threads import checked_threads, using_threads
from keras_mpcnn.config import DEFAULT_VECTORS
from keras_mpcnn.data import Label, Pairs, ReadOptions, Texts, read_split, read_texts
from keras_mpcnn.data.options import (
    ColumnNames,
    PairColumns,
    TextColumn,
    TextColumns,
    remembered_text,
)
from keras_mpcnn.data.reading import read_clustered_texts, read_labelled
from keras_mpcnn.data.results import MEMBER_COLUMNS, ResultTable, check_top_k
from keras_mpcnn.data.scoring_inputs import (
    as_labels,
    read_many_texts,
    read_one_text,
    read_pairs_to_score,
    read_rows_to_score,
    with_labels,
)
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.export.request import ExportReport, checked_request
from keras_mpcnn.fitted import FittedModel
from keras_mpcnn.jobs import evaluation, linking, ranking, suggestion
from keras_mpcnn.jobs.constraints import Constraints, answers_of
from keras_mpcnn.jobs.deduplicating import choose_threshold, dedupe
from keras_mpcnn.jobs.linking import Link
from keras_mpcnn.jobs.sources import read_labels, read_sources
from keras_mpcnn.jobs.suggestion import Suggestion
from keras_mpcnn.prepare import DataCheck, Settings, check_data, prepare
from keras_mpcnn.prepare.checkpoint_lock import exclusive_checkpoint
from keras_mpcnn.retrieval.hits import Hit
from keras_mpcnn.retrieval.index_file import open_index
from keras_mpcnn.retrieval.retriever import Retriever
from keras_mpcnn.retrieval.sparse_rows import without_sparse_rows
from keras_mpcnn.runtime.scorer import Prediction, Scorer
from keras_mpcnn.runtime.streaming import stream_predictions
from keras_mpcnn.store.destinations import check_export_destination, check_page_destination
from keras_mpcnn.store.trained import Build
from keras_mpcnn.tasks.evaluation import Evaluation
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.readability import UnreadableTexts

if TYPE_CHECKING:
    import keras

    from keras_mpcnn.report.page import Page

StrPath = str | os.PathLike[str]
Method = TypeVar("Method", bound=Callable[..., Any])


def _on_its_threads(method: Method) -> Method:
    """For each method that computes, so that all of its stages keep to the matcher's `threads`."""

    @wraps(method)
    def limited(self: "Matcher", *arguments: Any, **keywords: Any) -> Any:
        with using_threads(self._threads):
            return method(self, *arguments, **keywords)

    return cast(Method, limited)


class Matcher:
    """Learns to score pairs of texts, and then scores, ranks, searches, links and deduplicates.

    Args:
        preset: "default" for the fast model, "accurate" for the one that reads a transformer,
            "reranker" for the one on a cross-encoder, or a published model of docs/models.md.
        vectors: The word vectors: a hub model's name or folder, a GloVe, word2vec or fastText
            file, "glove" or "random". The reranker takes a cross-encoder, by default
            cross-encoder/ms-marco-MiniLM-L6-v2.
        build: A function that makes your own Keras model in place of ours, as docs/keras.md shows.
        threads: How many threads to compute on, as for `load`. TensorFlow keeps the number that it
            has at its first use in a process.
        **options: Any option of docs/options.md, which overrides the preset.

    Example:
        >>> Matcher("lite", epochs=3)
        Matcher('lite', epochs=3), not fitted
    """

    def __init__(
        self,
        preset: str = "default",
        vectors: StrPath = DEFAULT_VECTORS,
        *,
        build: Build | None = None,
        threads: int | None = None,
        **options: Any,
    ) -> None:
        self._settings = Settings.checked(preset, os.fspath(vectors), options, build)
        self._threads = checked_threads(threads)
        self._state: FittedModel | None = None

    def __repr__(self) -> str:
        if self._state is None:
            return f"Matcher({self._settings.describe()}), not fitted"
        return f"Matcher({self._settings.describe()}): {self._fitted.trained.describe()}"

    def __getstate__(self) -> dict[str, Any]:
        """A fitted copy scores without the user's function, which pickle may not find."""
        settings = replace(self._settings, build=None) if self._state else self._settings
        return vars(self) | {"_settings": settings}

    # Training, saving and loading.

    @_on_its_threads
    def fit(
        self,
        data: Any,
        dev: Any = None,
        test: Any = None,
        *,
        right: Any = None,
        labels: Any = None,
        teacher: Any = None,
        unlabelled: Any = None,
        init: "StrPath | Matcher | None" = None,
        checkpoint: StrPath | None = None,
        resume: bool = False,
        callbacks: Sequence["keras.callbacks.Callback"] = (),
        **columns: Unpack[PairColumns],
    ) -> Self:
        """Train a new model, and keep the epoch that is best on the dev set.

        Args:
            data: The training pairs: anything that `read_pairs` takes. Or a table with no labels:
                the left one of a link or, with `text`, one to deduplicate. Texts with no labels
                also do with a teacher, or with the presets `accurate` and `reranker`.
            dev: The pairs that choose the epoch and the threshold. By default, some are held out.
                Or, as in scikit-learn's `fit(X, y)`, one label for each row of `data`.
            test: Pairs to score once, at the end.
            right: The right table of a link. Unless columns are named, all are used but row ids.
            labels: Your answers for some pairs of those tables' rows: what `suggest` gave, filled
                in, or two columns of row ids with an optional label. The model keeps them.
            teacher: A model to distil first: a model folder or `Matcher` of ours, "minilm", a hub
                model's name or folder, or a function from a list of pairs to their scores.
            unlabelled: More texts or pairs for the teacher to score.
            init: A model folder or a `Matcher` to train further, in place of a new model.
            checkpoint: A file that is written after each epoch.
            resume: Whether to go on from that file.
            callbacks: Keras callbacks. They see the dev metrics as `val_pearson` and so on.
            **columns: The keyword arguments of `read_pairs`, such as `label="score"`.

        Returns:
            This matcher. Its results are in `metrics`.

        Example:
            >>> Matcher(epochs=1).fit("pairs.csv", dev="dev.csv").task
            'similarity'
        """
        options = ReadOptions(**columns)
        if (y := as_labels(dev)) is not None:
            data, dev, options = with_labels(data, y, options), None, ReadOptions()
        with exclusive_checkpoint(checkpoint, resume) as checkpoint_path:
            sources = read_sources(
                data,
                dev,
                test,
                options,
                teacher=as_plain_model(teacher),
                unlabelled=unlabelled,
                init=as_plain_model(init),
                needs_labels=self._settings.needs_labels,
                tables=(right, labels),
            )
            prepared = prepare(sources, self._settings)

            from keras_mpcnn.training import finish, train

            model = finish(train(prepared, checkpoint_path, resume, callbacks), prepared)
        self._state = FittedModel.from_training(model, prepared.dev.pairs)
        return self

    @_on_its_threads
    def check(
        self, data: Any, dev: Any = None, test: Any = None, **columns: Unpack[PairColumns]
    ) -> DataCheck:
        """Prepare the data as `fit` would, without training, and report what looks wrong.

        Args:
            data: The training pairs, as for `fit`.
            dev: The dev pairs, if you have them.
            test: The test pairs, if you have them.
            **columns: The keyword arguments of `read_pairs`.

        Returns:
            A dict with `rows`, `task`, its `description`, the chosen `columns`, and `warnings`.

        Example:
            >>> Matcher().check("pairs.csv")["task"]
            'similarity'
        """
        options, needs_labels = ReadOptions(**columns), self._settings.needs_labels
        return check_data(
            lambda: read_sources(
                data, dev, test, options, needs_labels=needs_labels, tables=(None, None)
            ),
            self._settings,
        )

    @_on_its_threads
    def save(self, path: StrPath) -> None:
        """Write a model folder, with a verified `model.onnx` in it.

        Args:
            path: The folder. It may hold an earlier model, which is replaced, and nothing else.

        Example:
            >>> matcher.save("copy")
        """
        self._fitted.save(Path(path).expanduser())

    @classmethod
    def load(cls, path: StrPath, *, build: Build | None = None, threads: int | None = None) -> Self:
        """Open a model folder. It scores through its ONNX file, without TensorFlow.

        Args:
            path: A folder that `save` or `mpcnn train` wrote.
            build: For your own Keras model, its function. Only exporting and training need it.
            threads: How many threads to compute on. By default, one for each core that the
                process may use, which in a container follows its CPU quota.

        Returns:
            A fitted matcher. Its `fit` would train a new model with the same settings.

        Example:
            >>> Matcher.load("model").labels
            [1, 2, 3, 4, 5]
        """
        return cls._from_fitted(FittedModel.load(Path(path).expanduser(), build), threads)

    @_on_its_threads
    def export(
        self,
        path: StrPath,
        format: str | None = None,
        *,
        quantize: str | None = None,
        input: str | None = None,
        encoder: bool = False,
    ) -> ExportReport:
        """Write the model for another runtime, and verify the file against Keras.

        Args:
            path: The file, or for a SavedModel the folder.
            format: "onnx", "savedmodel", "keras" or "litert". By default the path's suffix decides.
            quantize: "int8", for a smaller ONNX file.
            input: "text" or "ids". By default, text wherever the format can take it.
            encoder: Whether to export only the map from a text to the vector that `search` uses.

        Returns:
            A dict with `path`, `format`, `bytes`, the largest `difference` from Keras, the number
            of `texts` that were tried, and for a file that takes ids its `vocabulary` file.

        Example:
            >>> matcher.export("encoder.onnx", encoder=True)["format"]
            'onnx'
        """
        tokenizer, path = self._fitted.trained.tokenizer, Path(path).expanduser()
        request = checked_request(tokenizer, path, format, quantize, input, encoder)
        check_export_destination(path)
        return self._fitted.export(request)

    # Scoring pairs.

    @overload
    def predict(
        self, pairs: Any, *, as_table: Literal[False] = False, **columns: Unpack[PairColumns]
    ) -> np.ndarray: ...

    @overload
    def predict(
        self, pairs: Any, *, as_table: Literal[True], **columns: Unpack[PairColumns]
    ) -> Any: ...

    @_on_its_threads
    def predict(self, pairs: Any, *, as_table: bool = False, **columns: Unpack[PairColumns]) -> Any:
        """Score pairs of texts.

        Args:
            pairs: A list of `(text_a, text_b)`, or anything that `read_pairs` takes.
            as_table: Whether to return a table, as `link` can: the pairs' own columns, `score`
                and any `label`.
            **columns: The keyword arguments of `read_pairs`.

        Returns:
            One score for each pair: a grade on the labels' scale, or the probability of the
            positive class. With more than two classes, it is that of the likeliest.

        Example:
            >>> same, apart = matcher.predict([("a dog", "a dog"), ("a dog", "red boat")])
            >>> bool(same > apart)
            True
        """
        if as_table:
            texts, rows = read_rows_to_score(pairs, self._read_options(columns))
            names = ["score"] if self.task == "similarity" else ["score", "label"]
            return ResultTable.with_columns(rows, self.predict_details(texts), names).like(pairs)
        texts = self._read_pairs(pairs, columns)
        return self._scorer(texts.text_a, texts.text_b).scores(texts.text_a, texts.text_b)

    @_on_its_threads
    def predict_proba(self, pairs: Any, **columns: Unpack[PairColumns]) -> list[dict[Label, float]]:
        """Give the probability of each class. The classes of a similarity model are its grades.

        Args:
            pairs: As for `predict`.
            **columns: The keyword arguments of `read_pairs`.

        Returns:
            For each pair, a dict from class to probability.

        Example:
            >>> list(matcher.predict_proba([("a dog sings", "a cat sings")])[0])
            [1, 2, 3, 4, 5]
        """
        texts = self._read_pairs(pairs, columns)
        scorer = self._scorer(texts.text_a, texts.text_b)
        rows = scorer.probabilities(texts.text_a, texts.text_b).tolist()
        return [dict(zip(scorer.task.labels, row, strict=True)) for row in rows]

    def predict_labels(self, pairs: Any, **columns: Unpack[PairColumns]) -> list[Label]:
        """Give each pair's class. With two classes, `threshold` divides them.

        Args:
            pairs: As for `predict`.
            **columns: The keyword arguments of `read_pairs`.

        Returns:
            One of `labels` for each pair.

        Example:
            >>> Matcher.load("ranker").predict_labels([("the red dog", "a man eats bread")])
            [0]
        """
        if self.task == "similarity":
            raise InputError("This is a model of similarity, which has no classes.\nUse predict.")
        return [prediction["label"] for prediction in self.predict_details(pairs, **columns)]

    @_on_its_threads
    def predict_details(self, pairs: Any, **columns: Unpack[PairColumns]) -> list[Prediction]:
        """Give each pair's score, class and probabilities at once.

        Args:
            pairs: As for `predict`.
            **columns: The keyword arguments of `read_pairs`.

        Returns:
            Dicts with `score` and, unless the task is similarity, `label` and `probabilities`.

        Example:
            >>> list(Matcher.load("ranker").predict_details([("a dog", "a cat")])[0])
            ['score', 'label', 'probabilities']
        """
        texts = self._read_pairs(pairs, columns)
        return self._scorer(texts.text_a, texts.text_b).predictions(texts.text_a, texts.text_b)

    def predict_stream(self, pairs: Iterable[tuple[str, str]]) -> Iterator[Prediction]:
        """As `predict_details`, for more pairs than fit in memory.

        Args:
            pairs: Any iterable of `(text_a, text_b)`. It is read a few thousand pairs ahead.

        Returns:
            An iterator over the results, in the same order.

        Example:
            >>> pairs = (("a dog", f"{count} dogs") for count in range(3))
            >>> len(list(matcher.predict_stream(pairs)))
            3
        """
        return stream_predictions(self._fitted.scorer, pairs, self._threads)

    # Working on many texts.

    @_on_its_threads
    def rank(
        self, query: str, candidates: Any, top_k: int | None = None, **column: Unpack[TextColumn]
    ) -> list[Hit]:
        """Score every candidate against a query, best first.

        Args:
            query: The text to match.
            candidates: A list, Series or table of texts.
            top_k: How many to return. By default, all.
            **column: `text`, to name a table's column of texts, and `skip_bad_rows`.

        Returns:
            Dicts with `corpus_id` (the position in `candidates`), `score` and `text`. If the
            candidates are a table, `row` has its other columns. A ranking model adds `span`: the
            start and the end, in characters, of the window that gave the score. An empty text is
            never a hit.

        Example:
            >>> matcher.rank("the dog eats bread", ["a red boat", "a dog eats bread"])[0]["text"]
            'a dog eats bread'
        """
        query = read_one_text(query, "query")
        remembered = remembered_text(self.columns, "text_b")
        table = read_many_texts(
            candidates, "candidates", keep_cells=True, remembered=remembered, **column
        )
        return ranking.rank(self._scorer([query], table.texts), query, table, top_k)

    @overload
    def search(
        self,
        query: str,
        corpus: Any,
        top_k: int | None = 10,
        threshold: float | None = None,
        *,
        as_table: Literal[False] = False,
        **column: Unpack[TextColumn],
    ) -> list[Hit]: ...

    @overload
    def search(
        self,
        query: Iterable[str] | Texts,
        corpus: Any,
        top_k: int | None = 10,
        threshold: float | None = None,
        *,
        as_table: Literal[False] = False,
        **column: Unpack[TextColumn],
    ) -> list[list[Hit]]: ...

    @overload
    def search(
        self,
        query: Any,
        corpus: Any,
        top_k: int | None = 10,
        threshold: float | None = None,
        *,
        as_table: Literal[True],
        **column: Unpack[TextColumn],
    ) -> Any: ...

    @_on_its_threads
    def search(
        self,
        query: str | Iterable[str] | Texts,
        corpus: Any,
        top_k: int | None = 10,
        threshold: float | None = None,
        *,
        as_table: bool = False,
        **column: Unpack[TextColumn],
    ) -> Any:
        """Find a query's best matches in a large corpus, by scoring only a shortlist.

        Args:
            query: One text, or a list of them.
            corpus: A list, table or file of texts. To embed it only once, pass what `index` gives.
            top_k: How many to return. With None, the whole corpus is scored and returned.
            threshold: Leave out matches that score lower, so that there may be none.
            as_table: Whether to return a table, as `link` can, with a row for each hit.
            **column: `text`, to name the corpus's column of texts, and `skip_bad_rows`.

        Returns:
            What `rank` returns. A list of queries gets one such list each.

        Example:
            >>> matcher.search("a dog eats", ["a red boat", "the dog eats"])[0]["corpus_id"]
            1
        """
        self._fitted.trained.task.require_match_scores("search")
        is_one = isinstance(query, str)
        asked = [query] if is_one else query
        queries = self._read_texts(asked, "text_a", {}, name="query", keep_cells=True)
        queries = replace(queries, header=["query"]) if is_one else queries
        scorer = self._scorer(queries.texts)
        index = self._index(scorer, corpus, column)
        results = ranking.search(scorer, queries.texts, index, top_k, threshold)
        if as_table:
            return ResultTable.of_hits(queries, index.table, results).like(query, corpus)
        return results[0] if is_one else results

    @_on_its_threads
    def index(
        self, corpus: Any, path: StrPath | None = None, **column: Unpack[TextColumn]
    ) -> Retriever:
        """Embed a corpus once, for many calls of `search` or `link`.

        Args:
            corpus: A list, table or file of texts.
            path: A file that keeps the vectors between runs. A stale one is built again.
            **column: `text`, to name a table's column of texts, and `skip_bad_rows`.

        Returns:
            An object to pass to `search` as its corpus, or to `link` as its right table.

        Example:
            >>> index = matcher.index("faq.txt", "faq.index")
            >>> len(matcher.search("a dog eats", index, top_k=3))
            3
        """
        self._fitted.trained.task.require_match_scores("search")
        if path is None:
            return self._index(self._scorer(), corpus, column)
        table = self._read_texts(corpus, "text_b", column, keep_cells=True)
        return open_index(self._scorer(table.texts), table, Path(path).expanduser())

    @_on_its_threads
    def link(
        self,
        left: Any,
        right: Any,
        *,
        text_a: TextColumns | None = None,
        text_b: TextColumns | None = None,
        threshold: float | None = None,
        unique: str = "none",
        top_k: int = 1,
        same: TextColumns | None = None,
        labels: Any = None,
        report: StrPath | None = None,
        as_table: bool = False,
        **column: Unpack[TextColumn],
    ) -> list[Link] | Any:
        """Give each row of one table its best match in another, or none.

        It joins two catalogues, and it routes texts to labelled examples.

        Args:
            left: A list, table or file of the rows that need a match.
            right: The same, of the rows to choose from, or what `index` gives.
            text_a: The left table's column of text, or a list of columns to join. By default,
                those that the model was trained with.
            text_b: The same for the right table.
            threshold: The score that a match needs. By default, the model's.
            unique: "right" to use no right row twice, or "none".
            top_k: Above 1, each result also has `others`: the runners-up, whatever their scores.
            same: Columns of both tables that must be equal in a match, unless one is empty.
            labels: Pairs that come out as you labelled them, as for `fit`, which learns from them.
            report: An .html file to write, with the scores' spread and the doubtful pairs.
            as_table: Whether to return what `mpcnn link` writes. It is the kind of DataFrame that
                was given, with its index, and for other data a dict of columns.
            **column: `text`, to name the columns of both tables at once, and `skip_bad_rows`.

        Returns:
            For each left row, a dict with `right_id` (the match's position in `right`), `score` and
            `row` (the match's columns). With no match, `right_id` and `row` are None, and the score
            is that of the best candidate.

        Example:
            >>> shop = {"sku": ["A7", "B2"], "text": ["a red boat", "the dog eats bread"]}
            >>> matcher.link(["The dog eats bread"], shop)[0]["row"]
            {'sku': 'B2', 'text': 'the dog eats bread'}
        """
        threshold = linking.checked_threshold(self._fitted.trained, threshold, unique)
        check_top_k(top_k)
        _check_report(report, left, right, labels)
        rows = self._read_rows(left, _with_text(column, text_a))
        scorer = self._scorer(rows.texts)
        scorer.warm_up()
        index = self._index(scorer, right, _with_text(column, text_b))
        known = self._constraints(rows, index.table, same, labels, column)
        found = linking.link(scorer, rows.texts, index, threshold, unique, known, top_k)
        if report:
            from keras_mpcnn.report.matches_page import links_page

            links_page(rows, index.table, found).save(report)
        links = found.as_dicts(index.table, top_k)
        if as_table:
            return ResultTable.of_links(rows, index.table, links, top_k > 1).like(left, right)
        return links

    @_on_its_threads
    def dedupe(
        self,
        texts: Any,
        threshold: float | None = None,
        *,
        precision: float | None = None,
        same: TextColumns | None = None,
        labels: Any = None,
        report: StrPath | None = None,
        as_table: bool = False,
        **column: Unpack[TextColumn],
    ) -> list[int] | Any:
        """Group texts into clusters of duplicates.

        Args:
            texts: A list, table or file of texts.
            threshold: The score from which two texts are duplicates. By default, the model's.
            precision: In place of a threshold, take the one that reached this precision on dev.
            same: Columns that must be equal in a cluster, but for empty cells.
            labels: As for `link`.
            report: As for `link`. The page also shows the largest clusters.
            as_table: Whether to return a table, as `link` can. It adds each row's `cluster`, that
                cluster's `representative` (the position of its longest row), and the `score` of
                the two.
            **column: `text`, to name a table's column of texts, and `skip_bad_rows`.

        Returns:
            Each text's cluster, numbered from 0 in the order of first appearance.

        Example:
            >>> matcher.dedupe(["The dog eats bread", "A red boat", "the dog eats BREAD"])
            [0, 1, 0]
        """
        threshold = choose_threshold(self._fitted.trained, threshold, precision)
        _check_report(report, texts, labels)
        rows = self._read_rows(texts, column)
        scorer = self._scorer(rows.texts)
        known = self._constraints(rows, rows, same, labels, column)
        scorer.warm_up()
        found = dedupe(scorer, rows, threshold, known)
        if report:
            from keras_mpcnn.report.matches_page import duplicates_page

            duplicates_page(rows, found).save(report)
        if as_table:
            return ResultTable.with_columns(rows, found.members(scorer), MEMBER_COLUMNS).like(texts)
        return found.clusters

    @_on_its_threads
    def suggest(
        self,
        texts: Any,
        right: Any = None,
        *,
        count: int = 100,
        exclude: Any = None,
        text_a: TextColumns | None = None,
        text_b: TextColumns | None = None,
        as_table: bool = False,
        **column: Unpack[TextColumn],
    ) -> list[Suggestion] | Any:
        """Choose the pairs that are most worth labelling: uncertain ones, on many subjects.

        Args:
            texts: A list, table or file of texts, to pair with each other.
            right: A second one. Then each pair has one text of each.
            count: How many pairs to choose.
            exclude: Pairs that are labelled already: anything that `read_pairs` takes.
            text_a: The columns of `texts`, as for `link`.
            text_b: The columns of `right`.
            as_table: Whether to return a table, as `link` can.
            **column: `text`, to name the columns of both at once, and `skip_bad_rows`.

        Returns:
            Dicts with `text_a`, `text_b`, a `label` of None and, from tables, both rows' columns
            as `left_NAME` and `right_NAME`. Once the labels are filled in, `fit` takes the list.

        Example:
            >>> pairs = matcher.suggest("texts.txt", count=5)
            >>> len(pairs), list(pairs[0])
            (5, ['text_a', 'text_b', 'label'])
        """
        suggestion.check_count(self._fitted.trained.task, count)
        labelled = None if exclude is None else self._read_pairs(exclude, {})
        left = self._read_texts(texts, "text_a", _with_text(column, text_a), keep_cells=True)
        if right is not None:
            right = self._read_texts(right, "text_b", _with_text(column, text_b), keep_cells=True)
        scorer = self._scorer(left.texts, right.texts if right else ())
        pairs = suggestion.suggest(scorer, left, right, count, labelled)
        if as_table:
            return ResultTable.of_records(pairs, suggestion.header(left, right)).like(texts)
        return pairs

    # Measuring and explaining.

    @_on_its_threads
    def evaluate(
        self,
        data: Any,
        *,
        pooled: bool = False,
        examples: Any = None,
        against: "StrPath | Matcher | None" = None,
        **columns: Unpack[PairColumns],
    ) -> Evaluation:
        """Measure the model on labelled data, beside a baseline that needs no training.

        Args:
            data: Anything that `read_pairs` takes. A benchmark's name gives its test set. A table
                of single texts with their clusters is compared with what `dedupe` finds.
            pooled: For a ranking model, measure `search` among the candidates of all queries.
            examples: Single texts with their intents, as `data` must then be too. The metric is
                `top_1`: how often `link` puts an example of the right intent first.
            against: Another model, as a folder or a `Matcher`, to measure on the same data.
            **columns: The keyword arguments of `read_pairs`.

        Returns:
            A dict with `rows`, `metrics`, their 95% `intervals`, and the `baseline`'s metrics. With
            `against`, `difference` has for each metric a `value`, which is this model's less the
            other's, and its paired `interval`.

        Example:
            >>> list(matcher.evaluate("test.csv")["metrics"])
            ['pearson', 'spearman', 'mse']
        """
        if pooled and examples is not None:
            raise InputError(
                f"{argument('pooled', True)} is for pairs, and {argument('examples')} for single "
                "texts.\nLeave out one."
            )
        if against is not None and not isinstance(against, Matcher):
            against = Matcher.load(against)
        options = self._read_options(columns)
        if examples is None:
            data = (read_split if pooled else read_labelled)(data, "test", options)
        else:
            data, examples = (read_clustered_texts(each, options) for each in (data, examples))
        texts = [data.texts] if isinstance(data, Texts) else [data.text_a, data.text_b]
        other = against._scorer() if against else None
        return evaluation.evaluate(self._scorer(*texts), data, examples, pooled, other)

    @_on_its_threads
    def report(self, data: Any, **columns: Unpack[PairColumns]) -> "Page":
        """Draw the metrics, the learning curves and the worst errors on labelled pairs.

        Args:
            data: Anything that `read_pairs` takes. A benchmark's name gives its test set.
            **columns: The keyword arguments of `read_pairs`.

        Returns:
            A page that draws itself in a notebook. It has `save(path)`, `html` and `data`.

        Example:
            >>> matcher.report("test.csv").save("report.html")
        """
        from keras_mpcnn.report.evaluation_page import evaluation_page

        pairs = read_split(data, "test", self._read_options(columns))
        self._fitted.trained.task.check_labels(pairs)  # a wrong label fails before the scoring
        return evaluation_page(self._scorer(pairs.text_a, pairs.text_b), pairs)

    @_on_its_threads
    def explain(self, text_a: str, text_b: str) -> "Page":
        """Draw which words matched in one pair, and where the filters responded.

        Args:
            text_a: The first text.
            text_b: The second text.

        Returns:
            A page, as from `report`.

        Example:
            >>> matcher.explain("a dog sings", "the dog").data["texts"][1]["words"][1]["match"]
            'same'
        """
        text_a, text_b = read_one_text(text_a, "text_a"), read_one_text(text_b, "text_b")
        self._warn_of_unreadable([text_a, text_b])
        if self._fitted.trained.own_model:
            raise InputError("explain draws our layers, and this model has yours.\nUse report.")

        from keras_mpcnn.report.explanation import explanation_page

        return explanation_page(self._fitted.keras_model(), text_a, text_b)

    # What the fitted model is.

    @property
    def task(self) -> str:
        """What the model learnt: "similarity", "ranking" or "classification".

        Example:
            >>> matcher.task
            'similarity'
        """
        return self._fitted.trained.task.name

    @property
    def labels(self) -> list[Label]:
        """The classes, or the grades that anchor the scale. Of two, the positive one is last.

        Example:
            >>> Matcher.load("ranker").labels
            [0, 1]
        """
        return list(self._fitted.trained.task.labels)

    @property
    def threshold(self) -> float | None:
        """The score from which a pair counts as a match. None with more than two classes.

        It is chosen on dev, for single pairs. In similarity, it is 80% of the way up the scale.

        Example:
            >>> matcher.threshold
            4.2
        """
        return self.thresholds.get("predict")

    @property
    def thresholds(self) -> dict[str, float]:
        """The default threshold of each job. Empty with more than two classes.

        The one for "predict" is `threshold`. Those for "link" and "dedupe" may be higher, since
        few of the pairs in a corpus match.

        Example:
            >>> list(matcher.thresholds)
            ['predict', 'link', 'dedupe']
        """
        return self._fitted.trained.thresholds

    @property
    def columns(self) -> ColumnNames:
        """The columns of the training data, by role. A text of several columns has a list.

        When a method is given a table and no names of columns, it looks for these first.

        Example:
            >>> Matcher(epochs=1).fit("pairs.csv").columns["text_a"]
            'sentence1'
        """
        return self._fitted.trained.matching.columns

    @property
    def metrics(self) -> dict[str, Any]:
        """What training measured, as `mpcnn train --json` prints it.

        Example:
            >>> list(matcher.metrics["dev"])
            ['pearson', 'spearman', 'mse']
        """
        return self._fitted.trained.metrics

    @property
    def model(self) -> "keras.Model":
        """The Keras model, from `[ids_a, ids_b]` to probabilities.

        Changes to its weights are scored and saved. For that, the matcher scores through Keras
        from here on.

        Example:
            >>> Matcher.load("model").model.output_shape
            (None, 5)
        """
        return self._fitted.editable_model()

    def tokenize(self, texts: Any) -> Any:
        """Turn texts into the ids that `model` takes.

        Args:
            texts: A list of texts, or a TensorFlow tensor of them, as in `tf.data.Dataset.map`.

        Returns:
            An int32 array [texts, length], padded with 0. A tensor gives a tensor.

        Example:
            >>> matcher.tokenize(["the dog sings", "a cat"]).shape
            (2, 3)
        """
        if (tensorflow := sys.modules.get("tensorflow")) and tensorflow.is_tensor(texts):
            return self._fitted.tensorflow_tokenizer(texts)
        texts = read_many_texts(texts, "texts").texts
        encoded = EncodedTexts.of(texts, self._fitted.trained.tokenizer)
        return encoded.padded(np.arange(len(texts)))

    @classmethod
    def _from_fitted(cls, fitted: FittedModel, threads: int | None = None) -> Self:
        settings = Settings.of(fitted.trained)
        matcher = cls(settings.preset, settings.vectors, threads=threads, **settings.options)
        matcher._settings, matcher._state = settings, fitted
        return matcher

    @property
    def _fitted(self) -> FittedModel:
        if self._state is None:
            raise InputError("This Matcher has no model yet.\nCall fit, or use Matcher.load.")
        return self._state

    def _scorer(self, *texts: Sequence[str]) -> Scorer:
        """The scorer for a job on these texts, after a warning about any that it can't read."""
        self._warn_of_unreadable(*texts)
        return self._fitted.scorer.for_one_job()

    def _warn_of_unreadable(self, *texts: Sequence[str]) -> None:
        unreadable = UnreadableTexts(self._fitted.trained.readability)
        unreadable.count(*texts)
        unreadable.warn()

    def _index(self, scorer: Scorer, corpus: Any, column: TextColumn) -> Retriever:
        if isinstance(corpus, Retriever):
            return corpus
        table = self._read_texts(corpus, "text_b", column, keep_cells=True)
        self._warn_of_unreadable(table.texts)
        return Retriever.of(scorer.shortlist_embedder, table)

    # Where the caller names no columns, those of the training data are looked for.

    def _read_options(self, columns: PairColumns) -> ReadOptions:
        return ReadOptions(**columns, remembered=self.columns)

    def _read_pairs(self, pairs: Any, columns: PairColumns) -> Pairs:
        return read_pairs_to_score(pairs, self._read_options(columns))

    def _read_texts(self, data: Any, role: str, column: TextColumn, **options: Any) -> Texts:
        remembered = remembered_text(self.columns, role)
        return read_texts(data, remembered=remembered, **column, **options)

    def _read_rows(self, data: Any, column: TextColumn) -> Texts:
        """Rows that are to be matched."""
        return without_sparse_rows(self._read_texts(data, "text_a", column, keep_cells=True))

    def _constraints(
        self, left: Texts, right: Texts, same: TextColumns | None, labels: Any, column: TextColumn
    ) -> Constraints:
        answers = self._fitted.trained.matching.answers or {}
        if labels is not None:
            skip = column.get("skip_bad_rows", False)
            answers = answers | answers_of(read_labels(labels, left, right, skip))
        return Constraints.of(left, right, same, answers)


def _check_report(path: StrPath | None, *inputs: object) -> None:
    if path:
        check_page_destination(Path(path).expanduser(), *inputs)


def _with_text(column: TextColumn, text: TextColumns | None) -> TextColumn:
    return column if text is None else column | {"text": text}


def as_plain_model(model: Any) -> Scorer | Any:
    """The stages know nothing of `Matcher`, so they get its scorer. All else passes through."""
    return model._fitted.scorer if isinstance(model, Matcher) else model
