from pathlib import Path
from typing import Annotated

import typer

from intervalbench.cli.study_options import JobServer, StudyOptions


def submit(
    file: Annotated[Path, typer.Argument(help="A study file.", metavar="STUDY")],
    address: JobServer,
    options: StudyOptions,
    store: Annotated[
        str, typer.Option(help="An absolute path on the cluster's head, or a URI.", metavar="DIR")
    ],
    wait: Annotated[bool, typer.Option(help="Follow the log until the job ends.")] = True,
) -> None:
    """Run a study on a cluster as a Ray job, and end with the job's status."""
    from intervalbench.study.plan import make_plan
    from intervalbench.study.ray import submission
    from intervalbench.study.study_file import read_study

    submission.check_job_store(store)
    spec = options.applied_to(read_study(file))
    make_plan(spec, file.parent, options.trials, dry_run=True)
    passed_on = [f"--{k}={v}" for k, v in options.given().items() if k in ("trials", "workers")]
    job = submission.submit(spec, file.parent, address, store, passed_on)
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
