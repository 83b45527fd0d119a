"""A cohort with observed outcomes, split into training and test rows."""

from dataclasses import dataclass, replace

from intervalbench.data.cohort import Cohort
from intervalbench.data.dataset import Dataset, describe_rows, with_columns
from intervalbench.data.outcomes import has_event, has_follow_up, require_events
from intervalbench.data.splits import Splitter
from intervalbench.errors import InputError
from intervalbench.study.datasets.fingerprints import fingerprint
from intervalbench.study.datasets.splitting import SplitSpec


@dataclass(frozen=True, eq=False, kw_only=True)
class CohortDataset(Dataset):
    cohort: Cohort
    splitter: Splitter

    def load(self, split: str, columns: tuple[str, ...] | None = None) -> tuple[Cohort, Cohort]:
        train, test = self.splitter.rows(self.cohort, self.splits.index(split))
        cohort = with_columns(self.cohort, columns)
        return cohort.take(train), cohort.take(test)


def split_cohort(
    cohort: Cohort, name: str, split: SplitSpec, seed: int, notes: list[str]
) -> CohortDataset:
    require_events(cohort.y)
    notes = [describe_rows(cohort), *notes]
    cohort = cohort.take(has_follow_up(cohort.y))
    splitter, count = split.resampling(seed)
    if not has_event(cohort.y[splitter.rows(cohort, 0)[0]]).any():
        raise InputError(f"{name} has too few events to split.")
    return CohortDataset(
        name=name,
        family=name,
        fingerprint=fingerprint(cohort, splitter),
        design=splitter.design,
        splits=tuple(map(splitter.name, range(count))),
        columns=tuple(cohort.X.columns),
        n=int(splitter.rows(cohort, 0)[0].sum()),
        p=cohort.X.shape[1],
        notes=tuple(notes),
        cohort=replace(cohort),
        splitter=splitter,
    )
