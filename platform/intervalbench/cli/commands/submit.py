from pathlib import Path
from typing import Annotated

import typer

from intervalbench.cli.option_groups import names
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
    from intervalbench.study.remote import submit_study

    given = options.given()
    given["models"] = names(options.models)
    job = submit_study(file, address, store, **given)
    typer.echo(f"Submitted job {job.id}")
    if not wait:
        return
    try:
        status = job.wait(lambda text: typer.echo(text, nl=False))
    except KeyboardInterrupt:
        typer.echo(f"\nThe job goes on. To end it: intervalbench stop {job.id} --address {address}")
        raise
    typer.echo(f"Job {job.id} {status}.")
    raise typer.Exit(status != "succeeded")
