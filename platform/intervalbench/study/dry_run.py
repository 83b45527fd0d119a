"""What a study would do, without doing it."""

import os

from intervalbench.store.results import without_repeats
from intervalbench.store.schema import SCORES, SETTLED
from intervalbench.study.estimate import expected_seconds
from intervalbench.study.plan import Plan, most_fits
from intervalbench.study.progress import clock
from intervalbench.study.ray.cluster import local_workers
from intervalbench.study.run import open_store

START_UP_SECONDS = 7


def describe(plan: Plan, location: str | os.PathLike[str], workers: int | None = None) -> str:
    """The data sets, the number of fits still to do, and their likely time. Writes nothing."""
    scores = without_repeats(SCORES, open_store(location).read(SCORES)).to_pandas()
    scores = scores[scores["status"].isin(SETTLED)]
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
