"""Excel and OpenDocument workbooks."""

from pathlib import Path

from keras_mpcnn.data.cells import quoted
from keras_mpcnn.data.formats.grid import grid_table
from keras_mpcnn.data.options import ReadOptions
from keras_mpcnn.data.table import Source, Table


def workbook_table(path: Path, source: Source, options: ReadOptions) -> Table:
    """The first visible sheet that holds a table, and not only a title or a list of notes."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    source.unit = "row"
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheets = [
                workbook.get_sheet_by_name(sheet.name)
                for sheet in workbook.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible
            ]
    except CalamineError as error:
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
    return grid_table(enumerate(sheet.to_python(skip_empty_area=False), 1), source, options)
