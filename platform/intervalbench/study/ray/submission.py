"""Running a study as a Ray job, through a cluster's job server."""

import logging
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import yaml
from ray.exceptions import AuthenticationError
from ray.job_submission import JobStatus, JobSubmissionClient

import intervalbench
from intervalbench.errors import InputError
from intervalbench.fitting.configured import digest
from intervalbench.fitting.outside import outside_code
from intervalbench.store.files import is_uri
from intervalbench.study.spec import StudySpec

STUDY_FILE = "study.yaml"
MOST_BYTES = 500 * 2**20
"""What Ray's job server takes in one upload."""


def check_job_store(store: str) -> None:
    if not (is_uri(store) or PurePosixPath(store).is_absolute()):
        raise InputError(
            f"The store '{store}' would lie in the job's temporary folder, and vanish with it. "
            "Give --store an absolute path on the cluster's head, or a URI such as s3://bucket/x."
        )


def stage(spec: StudySpec, folder: Path, target: Path) -> None:
    """Copy the study, the data files that it names and its own models' code, and nothing else."""

    def moved(path: str | Path) -> str:
        # Files keep their names and their neighbours: a .bed needs its .bim and .fam.
        source = (folder / path).absolute()
        return f"data/{digest(str(source.parent.resolve()))[:8]}/{source.name}"

    files = {path.absolute() for entry in spec.datasets for path in entry.files(folder)}
    if sum(path.stat().st_size for path in files) > MOST_BYTES:
        raise InputError(
            f"The study's files are over the {MOST_BYTES // 2**20} MiB that a Ray job can carry. "
            "Put them on the cluster's head, and use `ray job submit -- intervalbench run` there."
        )
    for path in files:
        _copy(path, target / moved(path))
    for source, relative in _model_code(spec, folder):
        _copy(source, target / relative)
    shipped = spec.model_copy(update={"datasets": [e.relocated(moved) for e in spec.datasets]})
    content = shipped.model_dump(mode="json", exclude_defaults=True, by_alias=True)
    (target / STUDY_FILE).write_text(yaml.safe_dump(content, sort_keys=False))


def submit(spec: StudySpec, folder: Path, address: str, store: str, options: Sequence[str]) -> str:
    """Start the job, and return its id. ``options`` are passed to ``intervalbench run``."""
    check_job_store(store)
    command = ["python", "-m", "intervalbench", "run", STUDY_FILE, f"--store={store}", *options]
    with tempfile.TemporaryDirectory() as staging, job_server(address) as client:
        stage(spec, folder, Path(staging))
        # The code is copied too: Ray would apply a checkout's ignore rules to the original.
        package = Path(intervalbench.__file__).parent
        for source in package.rglob("*"):
            if source.is_file() and "__pycache__" not in source.parts:
                _copy(source, staging / source.relative_to(package.parent))
        return client.submit_job(
            entrypoint=shlex.join(command),
            runtime_env={"working_dir": staging},
            metadata={"study": spec.name},
        )


def follow(address: str, job: str, show: Callable[[str], object]) -> JobStatus:
    """Show the job's log until it ends, and return how it ended."""
    shown = 0
    with job_server(address) as client:
        while True:
            status, log = client.get_job_status(job), client.get_job_logs(job)
            show(log[shown:])
            shown = max(shown, len(log))
            if status.is_terminal():
                return status
            time.sleep(1)


@contextmanager
def job_server(address: str) -> Iterator[JobSubmissionClient]:
    """A client, whose errors become one message. Ray finds the token itself."""
    if not address.startswith(("http://", "https://")):
        raise InputError(
            f"--address must be a job server's, such as http://HOST:8265, not '{address}'."
        )
    logging.getLogger("ray").setLevel(logging.ERROR)
    try:
        yield JobSubmissionClient(address)
    except AuthenticationError:
        raise InputError(
            f"The job server at {address} refused us. Set RAY_AUTH_TOKEN to the cluster's token."
        ) from None
    except (ConnectionError, RuntimeError) as error:
        reason = str(error).strip().splitlines()[-1]
        raise InputError(f"The job server at {address} didn't take the request: {reason}") from None


def _model_code(spec: StudySpec, folder: Path) -> Iterator[tuple[Path, Path]]:
    """The source of outside models. One that pip installed must be installed on the cluster."""
    for name in (model.model for model in spec.models if ":" in model.model):
        for top in outside_code(name, folder):
            if not {"site-packages", "dist-packages"} & set(top.parts):
                sources = top.rglob("*.py") if top.is_dir() else [top]
                yield from ((source, source.relative_to(top.parent)) for source in sources)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
