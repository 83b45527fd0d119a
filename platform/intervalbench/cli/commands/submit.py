from pathlib import Path
from typing import Annotated

import typer

from intervalbench.cli import study_options as study


def submit(
    file: Annotated[Path, typer.Argument(help="A study file.", metavar="STUDY")],
    address: study.JobServer,
    store: Annotated[
        str, typer.Option(help="An absolute path on the cluster's head, or a URI.", metavar="DIR")
    ] = "results",
    wait: Annotated[bool, typer.Option(help="Follow the log until the job ends.")] = True,
    models: study.Models = None,
    trials: study.Trials = None,
    replicates: study.Replicates = None,
    seed: study.Seed = None,
    timeout: study.Timeout = None,
    workers: study.Workers = None,
    gpus_per_trial: study.GpusPerTrial = None,
) -> None:
    """Run a study on a cluster as a Ray job, and end with the job's status."""
    from intervalbench.study import submission
    from intervalbench.study.plan import make_plan
    from intervalbench.study.run import amended
    from intervalbench.study.study_file import read_study

    submission.check_job_store(store)
    spec = amended(
        read_study(file),
        models=study.names(models),
        replicates=replicates,
        seed=seed,
        timeout=timeout,
        gpus_per_trial=gpus_per_trial,
    )
    make_plan(spec, file.parent, trials, dry_run=True)
    sizes = {"trials": trials, "workers": workers}
    options = [f"--{name}={value}" for name, value in sizes.items() if value is not None]
    job = submission.submit(spec, file.parent, address, store, options)
    typer.echo(f"Submitted job {job}")
    if not wait:
        return
    try:
        status = submission.follow(address, job, lambda text: typer.echo(text, nl=False))
    except KeyboardInterrupt:
        typer.echo(f"\nThe job goes on. To end it: intervalbench stop {job} --address {address}")
        raise
    typer.echo(f"Job {job} {status.value.lower()}.")
    raise typer.Exit(status.value != "SUCCEEDED")
