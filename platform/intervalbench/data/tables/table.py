"""A table whose cells become numbers, labels or dates only when a column is asked for."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.data.tables.cells import Cells, is_text
from intervalbench.data.tables.kinds import (
    ASSAY_LIMIT,
    FEW_LEVELS,
    NO_NUMBER,
    TRUTH,
    are_bands,
    are_labels,
    categories,
)
from intervalbench.data.tables.missing_codes import codes_in
from intervalbench.data.tables.numerals import (
    decimal_mark,
    parse_number,
    plain_numbers,
    without_codes,
)
from intervalbench.data.tables.spelling import MISSING, find_name, id_key, label_key, name_key, tidy
from intervalbench.data.tables.value_labels import ValueLabels
from intervalbench.errors import InputError, unknown

_DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d+)$")


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of data in a file or a DataFrame, as ``read_table`` returns them.

    Methods find a column whatever its letter case and punctuation, and their errors name the row.

    Attributes
    ----------
    cells : Cells
        The cells, as the file has them.
    source : str
        The file's name, for messages.
    mark : {".", ",", None}
        The decimal mark, or None if nothing in the file settles it.
    notes : list of str
        What the user should hear about how the table was read.
    frame_index : pandas.Index or None
        The whole index of the caller's DataFrame, if the table came from one.
    surv : dict
        For each of R's Surv columns, the columns that hold its "left", "right" and any "entry".
    value_labels : dict
        The labels of each column that has them in a Stata, SAS or SPSS file.

    Examples
    --------
    >>> from intervalbench.data.tables import read_table
    >>> table = read_table(pd.DataFrame({"Alk.Phos": [80, -9], "sex": ["F", "M"]}))
    >>> table.columns
    ['Alk.Phos', 'sex']
    >>> table.values("alk_phos", missing=["-9"]).tolist()
    [80.0, nan]
    """

    cells: Cells
    source: str
    mark: str | None = "."
    notes: list[str] = field(default_factory=list)
    frame_index: pd.Index | None = None
    surv: dict[str, dict[str, str]] = field(default_factory=dict)
    value_labels: dict[str, ValueLabels] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def columns(self) -> list[str]:
        """The columns' names, as the file spells them."""
        return list(self.cells.names)

    def name(self, column: str) -> str:
        """Return the file's own spelling of a column, or raise InputError if it is absent."""
        if (found := self.find(column)) is None:
            raise unknown(f"column of {self.source}", column, self.cells.names)
        return found

    def find(self, column: str) -> str | None:
        """Return the file's own spelling of a column, or None if it has no such column."""
        if column in self._places:
            return column
        return find_name(column, self._names_by_key.get(name_key(column), ()))

    def column(self, column: str) -> pd.Series:
        """Return a column's cells as the file has them."""
        return self.cells.column(self._places[self.name(column)])

    @property
    def index(self) -> pd.Index:
        """Each row's label in the caller's DataFrame or, for a file, its row number there."""
        numbers = self.cells.row_numbers
        return pd.Index(numbers) if self.frame_index is None else self.frame_index[numbers - 1]

    def name_row(self, position: int) -> str:
        """Return the words with which a message about the row at this position starts."""
        if self.frame_index is not None:
            return f"The row with index {self.index[[position]].tolist()[0]!r} in {self.source}"
        return f"Row {self.cells.row_numbers[position]} of {self.source}"

    def take(self, rows: Integers | Mask) -> Table:
        """Return a table of the rows at these positions, or of those where a mask is true."""
        return replace(self, cells=self.cells.take(rows))

    def values(self, column: str, missing: Collection[str] = ()) -> Floats | pd.Categorical:
        """Return ``numbers`` if the column mostly holds them, and ``labels`` otherwise."""
        if labelled := self.value_labels.get(self.name(column)):
            present = self.codes(column, missing).categories.tolist()
            if labelled.are_categories(present):
                return self.labels(column, missing)
            return self.numbers(column, missing, predictor=True)
        array = self._array(column)
        if isinstance(array, pd.Categorical) and len(array.categories) <= FEW_LEVELS:
            return self.labels(column, missing)
        values, absent = plain_numbers(array, self.mark), self.missing_codes(column, missing)
        if values is None:
            codes, texts = self._distinct(column)
            if are_labels(codes, texts, absent):
                return self._categories(codes, texts, absent, ())
            values = self._typed_numbers(column, absent, predictor=True)
        return without_codes(values, absent)

    def numbers(
        self, column: str, missing: Collection[str] = (), predictor: bool = False
    ) -> Floats:
        """Return a column as floats, with NaN for blanks and ``missing`` codes.

        In a ``predictor``, an assay limit such as ">1700" counts as 1700. A column with value
        labels gives its codes, less those that stand for no value.
        """
        absent = self.missing_codes(column, missing)
        if self.name(column) in self.value_labels:
            absent = [*absent, *self._no_values(column, missing, predictor)]
        values = plain_numbers(self._array(column), self.mark)
        if values is None:
            values = self._typed_numbers(column, absent, predictor)
        return without_codes(values, absent)

    def finite(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return predictors that were read from this table, provided that none is infinite."""
        numbers = X.select_dtypes("number")
        for name in numbers.columns[np.isinf(numbers.to_numpy()).any(axis=0)]:
            raise self.fault(np.isinf(X[name].to_numpy()), name, "is infinite")
        return X

    def labels(
        self, column: str, missing: Collection[str] = (), known: Sequence[str] = ()
    ) -> pd.Categorical:
        """Return a column as categories, in which "Male" and "male " are one.

        A category takes its spelling from the ``known`` ones, or else its commonest in the file.
        Value labels replace their codes, unless the ``known`` categories are the codes.
        """
        labelled = self.value_labels.get(self.name(column))
        if not labelled or labelled.are_codes(known):
            return self.codes(column, missing, known)
        codes = self.codes(column, missing)
        # The lowest code comes first, and so is the reference level, as in the file's own program.
        order = sorted(codes.categories, key=lambda code: parse_number(code, ".") or 0)
        texts = [labelled.by_code.get(code, code) for code in order]
        return categories(codes.reorder_categories(order).codes, texts, (), known, sort=False)

    def codes(
        self, column: str, missing: Collection[str] = (), known: Sequence[str] = ()
    ) -> pd.Categorical:
        """Return what ``labels`` does, but with no value label in place of its code."""
        return self._categories(*self._distinct(column), self.missing_codes(column, missing), known)

    def missing_codes(self, column: str, missing: Collection[str]) -> Collection[str]:
        """Return those of the ``missing`` codes that hold in this column.

        An entry such as "smoke=8,9" holds in one column, and "education!=9" exempts one.
        """
        if not missing:
            return missing
        return self.coded(column, codes_in(self.name(column), missing, self.find))

    def coded(self, column: str, values: Collection[str]) -> Collection[str]:
        """Return the user's values for a column, with any value label turned into its code."""
        labelled = self.value_labels.get(self.name(column))
        return labelled.codes_for(values) if labelled else values

    def ids(self, column: str) -> pd.Categorical:
        """Return a column of identifiers, provided that none is blank."""
        ids = self.codes(column)
        if ids.isna().any():
            row = self.name_row(int(ids.isna().argmax()))
            advice = "Fill it in or, if the row holds units or a note, delete it."
            raise InputError(f"{row} has no '{self.name(column)}'. {advice}")
        return ids

    def id_keys(self, column: str) -> pd.Index:
        """Return identifiers in the form in which they are matched with another file's."""
        ids = self.ids(column)
        return pd.Index([id_key(each) for each in ids.categories], dtype=object)[ids.codes]

    def fault(self, rows: Mask, column: str, problem: str, advice: str = "") -> InputError:
        """Return an error that quotes the column's cell in the first of these ``rows``."""
        row, name = int(rows.argmax()), self.name(column)
        others = f" {rows.sum()} rows have this fault." if rows.sum() > 1 else ""
        cell = str(self.column(name).iloc[row])[:60]
        message = f"{self.name_row(row)}: {cell!r} in column '{name}' {problem}.{others} {advice}"
        return InputError(message.strip())

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.cells.names)}

    @cached_property
    def _names_by_key(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self.cells.names:
            names[name_key(name)].append(name)
        return names

    def _array(self, column: str) -> Any:
        return self.cells.array(self._places[self.name(column)])

    def _distinct(self, column: str) -> tuple[Integers, list[str]]:
        """Return each cell's position among the column's distinct texts, or -1, and those texts."""
        if is_text(array := self._array(column)):
            encoded = array.combine_chunks().dictionary_encode()
            codes = np.fmax(encoded.indices.to_numpy(zero_copy_only=False), -1).astype(int)
            return codes, [tidy(text) for text in encoded.dictionary.to_pylist()]
        codes, distinct = pd.factorize(self.column(column).astype("string"))
        return codes, [tidy(text) for text in distinct.tolist()]

    def _categories(
        self, codes: Integers, texts: list[str], missing: Collection[str], known: Sequence[str]
    ) -> pd.Categorical:
        if self.mark == ",":
            texts = [_DECIMAL_COMMA.sub(r"\1.\2", text) for text in texts]
        return categories(codes, texts, missing, known)

    def _no_values(self, column: str, missing: Collection[str], predictor: bool) -> list[str]:
        """Return, and note, the labelled codes that the file's author didn't declare missing."""
        labelled = self.value_labels[name := self.name(column)]
        present = self.codes(column, missing).categories.tolist()
        suspects = {
            *labelled.unknown_codes(),
            *(labelled.stray_codes(present) if predictor else ()),
        }
        if codes := [code for code in present if code in suspects]:
            listed = ", ".join(f"{code} ({labelled.by_code[code]})" for code in codes)
            if (note := f"Column '{name}': {listed} is read as missing.") not in self.notes:
                self.notes.append(note)
        return codes

    def _typed_numbers(self, column: str, missing: Collection[str], predictor: bool) -> Floats:
        codes, texts = self._distinct(column)
        absent = {*MISSING, *NO_NUMBER, *map(label_key, missing)}
        texts = [unicodedata.normalize("NFKC", text).casefold() for text in texts]
        texts = ["" if text in absent else text for text in texts]
        limited = np.array([*(bool(ASSAY_LIMIT.match(text)) for text in texts), False])
        if predictor and limited.any():
            if are_bands(texts):
                problem = "is among a few small counts or other bands, so it is no assay's limit"
                advice = "List the column under `categorical`, or write a number in its place."
                raise self.fault(limited[codes], column, problem, advice)
            texts = [ASSAY_LIMIT.sub("", text) for text in texts]
            self.notes.append(
                f"Column '{self.name(column)}': {limited[codes].sum()} cell(s) such as "
                f"{self._distinct(column)[1][limited.argmax()]!r} are read as the limit itself."
            )
        mark = decimal_mark(texts) or self.mark
        read = [TRUTH.get(text, parse_number(text, mark or ".")) for text in texts]
        unread = [bool(text) and value is None for text, value in zip(texts, read, strict=True)]
        if any(unread):
            advice = "Correct it, or list it under `missing`, or the column under `categorical`."
            rows = np.array([*unread, False])[codes]
            raise self.fault(rows, column, "is not a number", advice if predictor else "")
        if mark is None and any(unsure := ["." in text or "," in text for text in texts]):
            problem = "may have a decimal mark or a thousands mark, and nothing says which"
            advice = "Save the file without thousands marks, or with commas between cells."
            raise self.fault(np.array([*unsure, False])[codes], column, problem, advice)
        return np.array([*read, None], dtype=float)[codes]
