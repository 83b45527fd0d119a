"""The ``public:``, ``survset:`` and ``example:`` keys: cohorts that are known by name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from intervalbench.data.cohort import Cohort
from intervalbench.data.dataset import Dataset, describe_rows
from intervalbench.data.examples import GBSG2_CREDIT, GBSG2_NAME, gbsg2
from intervalbench.data.outcomes import has_follow_up
from intervalbench.data.public import DEATH_COLUMNS, PublicCohort, public_cohort
from intervalbench.data.roles import Roles, to_cohort
from intervalbench.data.survset import survset_cohort
from intervalbench.data.tables.files import from_frame
from intervalbench.data.tables.spelling import match_name
from intervalbench.datasets.observed import cohort_dataset
from intervalbench.datasets.splitting import SplitSpec
from intervalbench.errors import InputError


@dataclass(frozen=True, eq=False, kw_only=True)
class Undownloaded(Dataset):
    """What a dry run knows of a public cohort that isn't in the cache."""

    def load(self, split: str, columns: tuple[str, ...] | None = None) -> tuple[Cohort, Cohort]:
        raise InputError(f"{self.name} was planned for a dry run, and has not been downloaded.")


def example_dataset(name: str | None, split: SplitSpec, seed: int) -> Dataset:
    cohort = gbsg2()
    name = f"{name} (simulated visits)" if name else GBSG2_NAME
    notes = [describe_rows(cohort), GBSG2_CREDIT]
    return cohort_dataset(cohort, name, *split.resampling(seed), notes)


def survset_dataset(
    key: str, name: str | None, drop: Sequence[str], split: SplitSpec, seed: int
) -> Dataset:
    spelt, cohort, credit = survset_cohort(key, seed)
    dropped = [match_name(column, cohort.X.columns) for column in drop]
    cohort = replace(cohort, X=cohort.X.drop(columns=dropped))
    family = f"{name or f'SurvSet {spelt}'} (simulated visits)"
    notes = [describe_rows(cohort), credit]
    return cohort_dataset(
        cohort.take(has_follow_up(cohort.y)), family, *split.resampling(seed), notes
    )


def public_dataset(key: str, name: str, split: SplitSpec, seed: int, dry_run: bool) -> Dataset:
    public = public_cohort(key)
    if dry_run and not public.is_cached():
        return _undownloaded(public, name, split, seed)
    frame = public.load()
    columns = {role: role for role in ("left", "right", "entry", *DEATH_COLUMNS)} | {"group": "id"}
    named = {role: column for role, column in columns.items() if column in frame}
    roles = Roles.model_validate(named | {"keep": list(public.predictors)})
    cohort = to_cohort(from_frame(frame, key), roles)
    notes = [describe_rows(cohort), public.credit]
    return cohort_dataset(
        cohort.take(has_follow_up(cohort.y)), name, *split.resampling(seed), notes
    )


def _undownloaded(public: PublicCohort, name: str, split: SplitSpec, seed: int) -> Undownloaded:
    splitter, count = split.resampling(seed)
    return Undownloaded(
        name=name,
        family=name,
        fingerprint=public.sha256[:32],
        design=splitter.design,
        splits=tuple(map(splitter.name, range(count))),
        columns=public.predictors,
        n=round(public.rows * (1 - splitter.test_fraction)),
        p=len(public.predictors),
        notes=("Not in the cache: a real run downloads it.", public.credit),
    )
