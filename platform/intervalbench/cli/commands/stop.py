from typing import Annotated

import typer

from intervalbench.cli.study_options import JobServer
from intervalbench.terminal import silent


def stop(
    job: Annotated[str, typer.Argument(help="The id that `submit` printed.")], address: JobServer
) -> None:
    """Stop a job. What it has stored is kept, and submitting again resumes it."""
    from intervalbench.study.ray.submission import follow, job_server

    with job_server(address) as client:
        was_running = client.stop_job(job)
    status = follow(address, job, silent).value.lower()
    typer.echo(f"Job {job} {status}." if was_running else f"Job {job} had already {status}.")
