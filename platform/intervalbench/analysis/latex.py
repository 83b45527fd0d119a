"""Tables for pdfLaTeX that need no package, and in which users' text stays text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched

from intervalbench.text import one_line

PAGE = {"width": 76, "padding": 3, "widest": 30, "rows": 36}
"""What the article class has room for in its footnote size. Widths are in characters, and a column
that passes ``widest`` is wrapped. The dashboard's export lays its tables out by these too."""
LABELS = 2
"""How many of the first columns say whose row it is, and so are repeated in every table."""

_SIGNS = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_MATHS = {"≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "∞": r"\infty", "±": r"\pm"}
_MATHS |= {"→": r"\to", "\N{MINUS SIGN}": "-", "\N{MULTIPLICATION SIGN}": r"\times"}
_MATHS |= {"\N{MICRO SIGN}": r"\mu", "ς": r"\varsigma", "°": r"^\circ"}
_MATHS |= {raised: f"^{digit}" for digit, raised in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
_MATHS |= {lowered: f"_{digit}" for digit, lowered in enumerate("₀₁₂₃₄₅₆₇₈₉")}
_ACCENTS = {
    "\u0300": "`",
    "\u0301": "'",
    "\u0302": "^",
    "\u0303": "~",
    "\u0304": "=",
    "\u0306": "u",
}
_ACCENTS |= {
    "\u0307": ".",
    "\u0308": '"',
    "\u030a": "r",
    "\u030b": "H",
    "\u030c": "v",
    "\u0327": "c",
}
_UNDERSTOOD = "ßæÆœŒøØłŁ…“”\u2018\u2019\u2013\u2014\u00a0"
_GREEK = re.compile(r"GREEK (SMALL|CAPITAL) LETTER (\w+)")
_LIKE_LATIN = {"Alpha": "A", "Beta": "B", "Epsilon": "E", "Zeta": "Z", "Eta": "H", "Iota": "I"}
_LIKE_LATIN |= {"Kappa": "K", "Mu": "M", "Nu": "N", "Omicron": "O", "Rho": "P", "Tau": "T"}
_LIKE_LATIN |= {"Chi": "X", "omicron": "o"}


def latex_text(text: str) -> str:
    """The text on one line, with none of it a command to LaTeX.

    A character that the standard fonts lack is given by its code, as in ``[U+4E2D]``.
    """
    escaped = "".join(map(_character, unicodedata.normalize("NFC", one_line(text))))
    # The line break that ends the row above would take either sign as its argument.
    return "{}" * escaped.lstrip().startswith(("[", "*")) + escaped


def latex_table(titles: Sequence[str], rows: Iterable[Sequence[str]], alignment: str) -> str:
    """A tabular environment, from titles and cells that have been through `latex_text`."""
    head, *body = (" & ".join(row) + " \\\\\n" for row in [titles, *rows])
    lines = "\\hline\n".join(["", head, "".join(body), ""])
    return f"\\begin{{tabular}}{{{alignment}}}\n{lines}\\end{{tabular}}\n"


def latex_pages(titles: Sequence[str], groups: Mapping[str, Sequence[Sequence[str]]]) -> str:
    """Each group of rows under its heading, cut into as many tables as it takes to fit a page."""
    parts = []
    for heading, rows in groups.items():
        parts.append(f"\\noindent\\textbf{{{heading}}}\\par\\nopagebreak\n")
        for some in batched(rows, PAGE["rows"], strict=False):
            parts += (f"\\noindent{table}\\par\\medskip\n" for table in _fitted(titles, some))
    return f"\\begingroup\\footnotesize\n{''.join(parts)}\\endgroup\n"


def _fitted(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Tables of as many columns as fit side by side. An empty column is left out."""
    columns = list(zip(titles, *rows, strict=True))
    widths = [max(map(len, column)) for column in columns]
    room = [min(width, PAGE["widest"]) + PAGE["padding"] for width in widths]
    blocks = [list(range(LABELS))]
    for i in range(LABELS, len(columns)):
        if any(columns[i][1:]):
            if sum(room[each] for each in blocks[-1]) + room[i] > PAGE["width"]:
                blocks.append(list(range(LABELS)))
            blocks[-1].append(i)
    wrapped = f"p{{{PAGE['widest'] // 2}em}}"
    kinds = [wrapped if w > PAGE["widest"] else "rl"[i == LABELS - 1] for i, w in enumerate(widths)]
    # LaTeX would otherwise break a long name only at a space or a hyphen.
    cells = [
        [
            cell.replace(r"\_", r"\_\allowbreak{}" if kind == wrapped else r"\_") or "-"
            for cell in column
        ]
        for column, kind in zip(columns, kinds, strict=True)
    ]
    for block in blocks:
        head, *body = zip(*(cells[i] for i in block), strict=True)
        yield latex_table(head, body, "".join(kinds[i] for i in block))


def _character(sign: str) -> str:
    if sign.isascii() or sign in _UNDERSTOOD:
        return _SIGNS.get(sign, sign)
    if sign in _MATHS:
        return f"${_MATHS[sign]}$"
    if "\N{GREEK CAPITAL LETTER ALPHA}" <= sign <= "ω" and (
        greek := _GREEK.fullmatch(unicodedata.name(sign, ""))
    ):
        name = greek[2].lower().replace("lamda", "lambda")
        name = name.capitalize() if greek[1] == "CAPITAL" else name
        return _LIKE_LATIN.get(name, f"$\\{name}$")
    letter, *marks = list(unicodedata.normalize("NFD", sign))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"[U+{ord(sign):04X}]"
