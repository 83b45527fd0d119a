"""What a study would do, without doing it."""

import os

from intervalbench.store.files import Store
from intervalbench.study.estimate import expected_seconds
from intervalbench.study.ledger import finished_scores
from intervalbench.study.plan import Plan, most_fits
from intervalbench.study.progress import clock
from intervalbench.study.ray.cluster import local_workers

START_UP_SECONDS = 7


def describe(plan: Plan, location: str | os.PathLike[str], workers: int | None = None) -> str:
    """Describe the data sets, the fits still to do and their likely time, and write nothing."""
    scores = finished_scores(Store.for_writing(location)).to_pandas()
    done = set(scores["key"])
    left = [job for job in plan.jobs if job.key not in done]
    seconds, measured = expected_seconds(plan, left, scores)
    workers = workers or local_workers()
    wall = START_UP_SECONDS + seconds / workers if left else 0
    basis = "from this store's times" if measured else "a rough guess; --replicates 1 measures it"
    return "\n".join(
        [
            *(
                f"{dataset.name}: {len(dataset.splits)} splits, {dataset.p} predictors. "
                + " ".join(dataset.notes)
                for dataset in plan.datasets.values()
            ),
            f"Models: {', '.join(configured.spec.name for configured in plan.configured_models)}.",
            f"To do: {len(left):,} of {len(plan.jobs):,} scores, with "
            f"{sum(job.configured.trials for job in left):,} search trials; at most "
            f"{sum(most_fits(job.configured) for job in left):,} fits.",
            f"Estimated time on {workers} worker{'s' * (workers > 1)}: {clock(wall)} ({basis}).",
        ]
    )
