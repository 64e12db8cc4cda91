"""Tables that a program holds. Their libraries are known by their methods, and never imported."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from keras_mpcnn.data.formats.records import record_table
from keras_mpcnn.data.options import ROLES, ReadOptions
from keras_mpcnn.data.pairs import Pairs
from keras_mpcnn.data.table import Row, Source, Table


def object_table(data: Any, options: ReadOptions) -> Table:
    source = Source(f"the {type(data).__name__}", options.skip_bad_rows, unit="row")
    if isinstance(data, Pairs):
        source.name = data.source
        columns = zip(ROLES, (data.text_a, data.text_b, data.labels, data.groups), strict=True)
        return _column_table({role: cells for role, cells in columns if cells is not None}, source)
    if hasattr(data, "itertuples"):
        cells = data.astype(object).where(data.notna(), None).to_numpy().tolist()
        return Table(source, list(map(str, data.columns)), enumerate(cells, 1))
    if hasattr(data, "features") and hasattr(data, "with_format"):
        return record_table(enumerate(_dataset_records(data), 1), source)
    if isinstance(data, Mapping):
        return _column_table(data, source)
    if isinstance(data, bytes) or not isinstance(data, Iterable) or hasattr(data, "read"):
        raise source.error(
            "this is not data that can be read.\n"
            "Pass a path, a DataFrame, a Dataset or a list of (text_a, text_b, label)."
        )
    return record_table(enumerate(data, 1), source)


def _column_table(columns: Mapping[Any, Any], source: Source) -> Table:
    are_lists = all(hasattr(c, "__len__") and not isinstance(c, str) for c in columns.values())
    if not are_lists or len(set(map(len, columns.values()))) > 1:
        raise source.error(
            "its values are not columns of one length.\nGive each name a list with every row."
        )
    lists = (cells.tolist() if hasattr(cells, "tolist") else cells for cells in columns.values())
    rows: Iterable[Row] = enumerate(map(list, zip(*lists, strict=True)), 1)
    return Table(source, list(map(str, columns)), rows)


def _dataset_records(dataset: Any) -> Iterator[dict[str, Any]]:
    """A Hugging Face Dataset's rows, with each ClassLabel's name. Its -1 means no label."""
    classes = {
        column: dict(enumerate(feature.names))
        for column, feature in (dataset.features or {}).items()
        if hasattr(feature, "int2str")
    }
    for batch in dataset.with_format(None).iter(batch_size=1000):
        for column, names in classes.items():
            batch[column] = list(map(names.get, batch[column]))
        for cells in zip(*batch.values(), strict=True):
            yield dict(zip(batch, cells, strict=True))
