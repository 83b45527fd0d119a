from typing import Annotated

import typer

from intervalbench.errors import InputError


def status(
    target: Annotated[
        str | None,
        typer.Argument(help="A store or, with --address, one job's id.", metavar="STORE|JOB"),
    ] = None,
    address: Annotated[
        str | None, typer.Option(help="Ask this job server about its jobs.", metavar="URL")
    ] = None,
) -> None:
    """Show how far a store's studies, or a cluster's jobs, have got."""
    if address:
        _show_jobs(address, target)
    elif target:
        _show_store(target)
    else:
        raise InputError("Name a store, or give a job server's --address.")


def _show_jobs(address: str, wanted: str | None) -> None:
    from intervalbench.study.progress import last_report
    from intervalbench.study.ray.submission import job_server

    with job_server(address) as client:
        jobs = [client.get_job_info(wanted)] if wanted else client.list_jobs()
        jobs.sort(key=lambda job: job.start_time or 0)
        submitted = {job.submission_id: job for job in jobs if job.submission_id}
        for name, job in submitted.items():
            study = (job.metadata or {}).get("study", "")
            report = last_report(client.get_job_logs(name))
            typer.echo("  ".join([name, job.status.value.lower(), study, report]))
    if not submitted:
        typer.echo("There are no jobs.")


def _show_store(location: str) -> None:
    from intervalbench.analysis.leaderboard.progress import progress
    from intervalbench.store.results import load_plans, load_results

    table = progress(load_results(location), load_plans(location))
    typer.echo(table.to_string(index=False) if len(table) else "There are no results yet.")
