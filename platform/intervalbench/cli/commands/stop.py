from typing import Annotated

import typer

from intervalbench.cli.study_options import JobServer


def stop(
    job: Annotated[str, typer.Argument(help="The id that `submit` printed.")], address: JobServer
) -> None:
    """Stop a job. What it has stored is kept, and submitting again resumes it."""
    from intervalbench.study.remote import RemoteJob, stop_job

    was_running = stop_job(job, address)
    status = RemoteJob(job, address).status()
    typer.echo(f"Job {job} {status}." if was_running else f"Job {job} had already {status}.")
