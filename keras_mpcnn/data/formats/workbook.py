"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path
from typing import Any

from keras_mpcnn.data.cells import quoted, unescaped
from keras_mpcnn.data.files import DAMAGED_ARCHIVE
from keras_mpcnn.data.formats.grid import grid_table
from keras_mpcnn.data.options import ReadOptions
from keras_mpcnn.data.table import Source, Table

MAX_SHEET_CELLS = 30_000_000
_LAST_CELL = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3}\d+)"')


def workbook_table(path: Path, source: Source, options: ReadOptions) -> Table:
    """The first visible sheet that holds a table, and not only a title or a list of notes."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    source.unit = "row"
    try:
        _refuse_vast_sheets(path, source)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheets = [
                workbook.get_sheet_by_name(sheet.name)
                for sheet in workbook.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible
            ]
    except (CalamineError, *DAMAGED_ARCHIVE) as error:
        raise source.error(
            f"this workbook could not be opened ({error}).\n"
            "Save it again with no password, or as CSV."
        ) from error
    filled = [sheet for sheet in sheets if sheet.height]
    if not filled:
        raise source.no_rows()
    sheet = max(filled, key=lambda sheet: sheet.width > 1 and sheet.height > 1)
    if others := [quoted(other.name) for other in filled if other is not sheet]:
        source.notes.append(f"sheet {quoted(sheet.name)}, and not {', '.join(others)}")
    rows = (list(map(_as_shown, cells)) for cells in sheet.to_python(skip_empty_area=False))
    return grid_table(enumerate(rows, 1), source, options)


def _as_shown(cell: Any) -> Any:
    """A workbook stores every number as a float, but shows 1001 and not 1001.0."""
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
    return int(cell) if is_whole else unescaped(cell)


def _refuse_vast_sheets(path: Path, source: Source) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away would abort the process."""
    from xlsxwriter.utility import xl_cell_to_rowcol

    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        sheets = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
        for sheet in sheets:
            if last := _LAST_CELL.search(archive.open(sheet).read(4096)):
                row, column = xl_cell_to_rowcol(last[1].decode())
                if (row + 1) * (column + 1) > MAX_SHEET_CELLS:
                    raise source.error(
                        f"a sheet reaches to cell {last[1].decode()}, past the limit of "
                        f"{MAX_SHEET_CELLS:,} cells.\nDelete the stray cells, or save it as CSV."
                    )
