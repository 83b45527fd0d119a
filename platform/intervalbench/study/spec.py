"""What a study file may say. docs/study-file.md is the reference."""

from collections import Counter

from pydantic import Field, field_validator

from intervalbench.data.settings import Settings
from intervalbench.datasets import DatasetSpec
from intervalbench.fitting.spec import ModelSpec, Seconds
from intervalbench.models.registry import YARDSTICK


class Resources(Settings):
    gpus_per_trial: float | None = Field(default=None, ge=0, le=1)


class StudySpec(Settings):
    name: str = "study"
    seed: int = Field(default=0, ge=0, lt=2**32)
    timeout: Seconds = 3600
    resources: Resources = Resources()
    datasets: list[DatasetSpec] = Field(min_length=1)
    models: list[ModelSpec] = Field(min_length=1)

    @field_validator("models")
    @classmethod
    def _with_distinct_labels(cls, listed: list[ModelSpec]) -> list[ModelSpec]:
        models = [model for entry in listed for model in entry.for_each_size()]
        for name, count in Counter(model.name for model in models).items():
            if count > 1:
                raise ValueError(f"'{name}' is listed twice; give each its own `label`")
        return models

    @field_validator("models")
    @classmethod
    def _with_the_yardstick(cls, models: list[ModelSpec]) -> list[ModelSpec]:
        if any(model.model == YARDSTICK for model in models):
            return models
        taken = any(model.name == YARDSTICK for model in models)
        return [*models, ModelSpec(model=YARDSTICK, label=f"smooth {YARDSTICK}" if taken else None)]
