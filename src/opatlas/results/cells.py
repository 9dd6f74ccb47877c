"""Keeping a spreadsheet from taking text for a formula."""

import re

# Text that already starts with the mark gets another, so that reading gives every text back.
_FORMULA = r"'*(?:[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20])"
_RISKY = re.compile(_FORMULA)
_MARKED = re.compile(f"'{_FORMULA}")


def as_text(cell: str) -> str:
    """Put an apostrophe in front of a cell that a spreadsheet would take for a formula."""
    return f"'{cell}" if _RISKY.match(cell) else cell


def unmarked(cell: str) -> str:
    """The reverse of `as_text`."""
    return cell[1:] if _MARKED.match(cell) else cell
