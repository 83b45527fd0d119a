"""A table whose cells become numbers, labels or dates only when a column is asked for."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.data.tables.cells import Cells, is_text
from intervalbench.data.tables.numerals import decimal_mark, is_number, parse_number
from intervalbench.data.tables.spelling import (
    MISSING,
    category_keys,
    find_name,
    id_key,
    label_key,
    name_key,
    tidy,
)
from intervalbench.errors import InputError, unknown

FEW_LEVELS = 10
_NO_NUMBER = ("-", "--", "?", "\N{EN DASH}", "\N{EM DASH}")
_TRUTH = {"true": 1.0, "false": 0.0}
_WORD = re.compile(r"(?!inf|nan)[a-z/ ]+", re.IGNORECASE)
_WHOLE = re.compile(r"(-?\d+)\.0+")
_DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d+)$")
_WITH_UNIT = re.compile(r"-?[\d.,]+ ?([^\d\s.,]{1,8})")
_LIMIT = re.compile(r"^([<>]=?|[≤≥]) ?")


@dataclass(frozen=True, eq=False)
class Table:
    cells: Cells
    source: str
    mark: str | None = "."
    """The decimal mark, or None if nothing in the file settles it."""
    notes: list[str] = field(default_factory=list)
    """What the user should hear about how the file was read."""
    frame_index: pd.Index | None = None
    """The whole index of the caller's DataFrame, if the table came from one."""

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def columns(self) -> list[str]:
        return list(self.cells.names)

    def name(self, column: str) -> str:
        """The file's own spelling of a column: letter case and punctuation may differ."""
        if (found := self.find(column)) is None:
            raise unknown(f"column of {self.source}", column, self.cells.names)
        return found

    def find(self, column: str) -> str | None:
        """``name``, or None if the table has no such column."""
        if column in self._places:
            return column
        return find_name(column, self._names_by_key.get(name_key(column), ()))

    def column(self, column: str) -> pd.Series:
        """A column's cells as the file has them."""
        return self.cells.column(self._places[self.name(column)])

    @property
    def index(self) -> pd.Index:
        """Each row's label in the caller's DataFrame or, for a file, its row number there."""
        numbers = self.cells.row_numbers
        return pd.Index(numbers) if self.frame_index is None else self.frame_index[numbers - 1]

    def name_row(self, position: int) -> str:
        """The words with which a message about the row at this position starts."""
        if self.frame_index is not None:
            return f"The row with index {self.index[[position]].tolist()[0]!r} in {self.source}"
        return f"Row {self.cells.row_numbers[position]} of {self.source}"

    def take(self, rows: Integers | Mask) -> "Table":
        return replace(self, cells=self.cells.take(rows))

    def values(self, column: str, missing: Collection[str] = ()) -> Floats | pd.Categorical:
        """Numbers if the column mostly holds them, and labels otherwise."""
        array = self._array(column)
        if isinstance(array, pd.Categorical) and len(array.categories) <= FEW_LEVELS:
            return self.labels(column, missing)
        values = self._plain_numbers(array)
        if values is None:
            codes, texts = self._distinct(column)
            if _are_labels(codes, texts, missing):
                return self._categories(codes, texts, missing, ())
            values = self._typed_numbers(column, missing, predictor=True)
        return _without_codes(values, missing)

    def numbers(
        self, column: str, missing: Collection[str] = (), predictor: bool = False
    ) -> Floats:
        """A column as floats, with NaN for blanks and ``missing`` codes.

        In a ``predictor``, an assay limit such as ">1700" counts as 1700.
        """
        values = self._plain_numbers(self._array(column))
        if values is None:
            values = self._typed_numbers(column, missing, predictor)
        return _without_codes(values, missing)

    def finite(self, X: pd.DataFrame) -> pd.DataFrame:
        """Predictors that were read from this table, provided that none is infinite."""
        numbers = X.select_dtypes("number")
        for name in numbers.columns[np.isinf(numbers.to_numpy()).any(axis=0)]:
            raise self.fault(np.isinf(X[name].to_numpy()), name, "is infinite")
        return X

    def labels(
        self, column: str, missing: Collection[str] = (), known: Sequence[str] = ()
    ) -> pd.Categorical:
        """A column as categories, in which "Male" and "male " are one.

        A category takes its spelling from the ``known`` ones, or else its commonest in the file.
        """
        return self._categories(*self._distinct(column), missing, known)

    def ids(self, column: str) -> pd.Categorical:
        """A column of identifiers, none of them blank."""
        ids = self.labels(column)
        if ids.isna().any():
            row = self.name_row(int(ids.isna().argmax()))
            advice = "Fill it in or, if the row holds units or a note, delete it."
            raise InputError(f"{row} has no '{self.name(column)}'. {advice}")
        return ids

    def id_keys(self, column: str) -> pd.Index:
        """Identifiers in the form in which they are matched with another file's."""
        ids = self.ids(column)
        return pd.Index([id_key(each) for each in ids.categories], dtype=object)[ids.codes]

    def fault(self, rows: Mask, column: str, problem: str, advice: str = "") -> InputError:
        """The error for the first of these ``rows``."""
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
        """Each cell's position among the column's distinct texts, or -1, and those texts."""
        if is_text(array := self._array(column)):
            encoded = array.combine_chunks().dictionary_encode()
            codes = np.fmax(encoded.indices.to_numpy(zero_copy_only=False), -1).astype(int)
            return codes, [tidy(text) for text in encoded.dictionary.to_pylist()]
        codes, distinct = pd.factorize(self.column(column).astype("string"))
        return codes, [tidy(text) for text in distinct.tolist()]

    def _categories(
        self, codes: Integers, texts: list[str], missing: Collection[str], known: Sequence[str]
    ) -> pd.Categorical:
        absent = {*MISSING, *map(label_key, missing)}
        if self.mark == ",":
            texts = [_DECIMAL_COMMA.sub(r"\1.\2", text) for text in texts]
        texts = [whole[1] if (whole := _WHOLE.fullmatch(text)) else text for text in texts]
        keys = category_keys(texts, known, absent)
        keys, known_keys = keys[: len(texts)], keys[len(texts) :]
        counts = np.bincount(codes[codes >= 0], minlength=len(texts))
        spelling = {keys[j]: texts[j] for j in np.argsort(counts, kind="stable")}
        spelling |= dict(zip(known_keys, known, strict=True))
        order = {key: j for j, key in enumerate(sorted(set(keys) - absent))}
        recoded = np.array([*(order.get(key, -1) for key in keys), -1])
        levels = tuple(spelling[key] for key in order)
        kind = _shared_kind(levels) if len(levels) <= FEW_LEVELS else pd.CategoricalDtype(levels)
        return pd.Categorical.from_codes(recoded[codes], dtype=kind, validate=False)

    def _plain_numbers(self, array: Any) -> Floats | None:
        """A column's array as floats, if Arrow can convert it in one go."""
        if not is_text(array):
            if isinstance(array, np.ndarray):
                return array.astype(float)
            if is_numeric_dtype(array.dtype):
                return array.to_numpy(dtype=float, na_value=np.nan)
            if is_datetime64_any_dtype(array.dtype):
                return None
        with suppress(pa.ArrowException):
            text = array if is_text(array) else pa.array(array)
            # Arrow writes a message for every cell that fails, so a column of words is slow.
            if is_text(array) and len(text) and _WORD.fullmatch(text[0].as_py() or ""):
                return None
            if self.mark == ",":
                # A point may group thousands here, so it is left to the slower path.
                text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
            return np.asarray(text.cast(pa.float64() if self.mark else pa.int64()), float)
        return None

    def _typed_numbers(self, column: str, missing: Collection[str], predictor: bool) -> Floats:
        codes, texts = self._distinct(column)
        absent = {*MISSING, *_NO_NUMBER, *map(label_key, missing)}
        texts = [unicodedata.normalize("NFKC", text).casefold() for text in texts]
        texts = ["" if text in absent else text for text in texts]
        limited = np.array([*(bool(_LIMIT.match(text)) for text in texts), False])
        if predictor and limited.any():
            if _are_bands(texts):
                problem = "is among a few small counts or other bands, so it is no assay's limit"
                advice = "List the column under `categorical`, or write a number in its place."
                raise self.fault(limited[codes], column, problem, advice)
            texts = [_LIMIT.sub("", text) for text in texts]
            self.notes.append(
                f"Column '{self.name(column)}': {limited[codes].sum()} cell(s) such as "
                f"{self._distinct(column)[1][limited.argmax()]!r} are read as the limit itself."
            )
        mark = decimal_mark(texts) or self.mark
        read = [_TRUTH.get(text, parse_number(text, mark or ".")) for text in texts]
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


@lru_cache(1000)
def _shared_kind(levels: tuple[str, ...]) -> pd.CategoricalDtype:
    """Columns of genotypes have a few sets of levels between them, each slow to make."""
    return pd.CategoricalDtype(list(levels))


def _are_labels(codes: Integers, texts: list[str], missing: Collection[str]) -> bool:
    """Whether a column with these distinct ``texts`` mostly holds words."""
    absent = {*MISSING, *_NO_NUMBER, *map(label_key, missing)}
    present = np.array([label_key(text) not in absent for text in texts], dtype=bool)
    numeric = np.array([_looks_numeric(text) for text in texts], dtype=bool)
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    words = present & ~numeric
    varied = numeric.sum() > max(FEW_LEVELS, words.sum()) or _share_a_unit(texts)
    return bool(counts[words].sum() > counts[numeric].sum() and not varied)


@lru_cache(1000)
def _looks_numeric(text: str) -> bool:
    key = label_key(text)
    return key in _TRUTH or is_number(_LIMIT.sub("", key))


def _are_bands(texts: list[str]) -> bool:
    """Whether these are categories, such as 0, 1, 2 and ">2", or "<65" and ">=65"."""
    plain = [text for text in texts if text and not _LIMIT.match(text)]
    counts = all(text.isdecimal() and int(text) <= FEW_LEVELS for text in plain)
    return len(texts) <= FEW_LEVELS and (counts or 2 * len(plain) < sum(map(bool, texts)))


def _share_a_unit(texts: list[str]) -> bool:
    """Whether these are measurements such as "61 kg" or "3.5%", rather than a few doses."""
    units = Counter(match[1] for text in texts if (match := _WITH_UNIT.fullmatch(text)))
    return max(units.values(), default=0) > max(FEW_LEVELS, len(texts) / 2)


def _without_codes(values: Floats, missing: Collection[str]) -> Floats:
    if not missing:
        return values
    parsed = (parse_number(label_key(code), ".") for code in missing)
    codes = [code for code in parsed if code is not None]
    return np.where(np.isin(values, codes), np.nan, values) if codes else values
