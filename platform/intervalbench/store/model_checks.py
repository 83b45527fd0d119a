"""Telling whether a model file is as it was saved.

A file carries a checksum of its content, which shows accidents and edits, but not who wrote it.
Files from 0.1.0 have none, so they are tried out instead.
"""

import hashlib
import json
import warnings
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator


def checksum(manifest: Mapping[str, Any], array_crcs: Sequence[int]) -> str:
    """A hash of the manifest's values, and of the CRC that the zip format keeps for each array."""
    values = {name: value for name, value in manifest.items() if name != "checksum"}
    return hashlib.sha256(json.dumps([values, list(array_crcs)]).encode()).hexdigest()


def try_out(model: Any) -> None:
    """Check what is saved beside a model, and predict for a made-up person.

    Damage raises ValueError, or whichever error it causes in the model.
    """
    encoding = model.encoding_
    try:
        _Encoding.model_validate(encoding)
        # A caller of `save_model` may have kept anything here. Only `fit` writes these keys.
        if len(model.about_.keys() & _Training.model_fields) >= len(_Training.model_fields) - 1:
            _Training.model_validate(model.about_)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"])) or "options"
        raise ValueError(f"its entry '{place}' is not valid") from None
    if not 0 < model.horizon_ < np.inf:
        raise ValueError("its length of follow-up is not a positive number")
    # The model imputes each missing number.
    person: dict[str, Any] = dict.fromkeys(encoding["columns"], np.nan)
    person |= {name: levels[0] for name, levels in encoding["levels"].items() if levels}
    with warnings.catch_warnings(action="ignore"):
        times = model.horizon_ * np.array([0, 0.5, 1])
        survival = model.predict_survival(pd.DataFrame([person]), times)
    if survival.shape != (1, 3) or not ((survival >= 0) & (survival <= 1 + 1e-9)).all():
        raise ValueError("its predictions are not probabilities")


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True)


class _Encoding(_Strict):
    columns: list[str]
    named: bool
    levels: dict[str, list[Any]]


class _Panel(_Strict):
    variants: dict[str, Annotated[list[str], Field(min_length=4, max_length=4)]]
    weights: dict[str, float]
    means: dict[str, float]

    @model_validator(mode="after")
    def _scores_only_its_own_variants(self) -> Self:
        if not self.weights.keys() <= self.means.keys() & self.variants.keys():
            raise ValueError("the risk score names unknown variants")
        return self


class _Training(_Strict):
    """What ``intervalbench fit`` wrote about the training table in 0.1.0."""

    label: str
    options: dict[str, str | list[str] | None]
    levels: dict[str, list[str]]
    limits: dict[str, Annotated[list[float], Field(min_length=4, max_length=4)]]
    panel: _Panel | None
    outcomes: str

    @model_validator(mode="after")
    def _can_match_rows_to_genotypes(self) -> Self:
        id_column = self.options.get("genotype_id") or self.options.get("group")
        if self.panel and not isinstance(id_column, str):
            raise ValueError("no column holds the genotypes' ids")
        return self
