"""Making users' text harmless to the terminal or spreadsheet that will show it."""

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_FORMULA = re.compile(r"\s*([=@]|[+-](?![\d.]*\Z))")


def one_line(text: str) -> str:
    """Return the text with no line breaks or terminal escapes."""
    return _CONTROL.sub(" ", text)


def no_formula[Cell](cell: Cell) -> Cell | str:
    """Put an apostrophe before text that a spreadsheet would run. `read_table` takes it off."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
