"""The zip file that carries a study to a cluster: the study, its data, and the code to run it."""

import io
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import yaml

import intervalbench
from intervalbench.errors import InputError
from intervalbench.fitting.configured import digest
from intervalbench.study.plan import Plan
from intervalbench.study.ray.job_server import MOST_UPLOAD_BYTES, TOO_LARGE_ADVICE
from intervalbench.study.ray.model_code import model_files
from intervalbench.study.spec import StudySpec

STUDY_FILE = "study.yaml"


def check_size(spec: StudySpec, folder: Path) -> None:
    """Refuse a study whose data files a job server wouldn't take, without reading them."""
    size = sum(path.stat().st_size for path in _data_files(spec, folder) if path.is_file())
    if size > MOST_UPLOAD_BYTES:
        raise InputError(
            f"The study's files take {size / 2**20:,.1f} MiB, and a Ray job can carry only "
            f"{MOST_UPLOAD_BYTES // 2**20} MiB. {TOO_LARGE_ADVICE}"
        )


def job_package(spec: StudySpec, folder: Path, plan: Plan) -> bytes:
    """Zip the study, the data files that it names, its own models' code and intervalbench.

    The zip is made in memory, so that no copy of the data is left on this machine's disk.
    """

    def moved(path: str | Path) -> str:
        # Files keep their names and their neighbours, because a .bed needs its .bim and .fam.
        source = (folder / path).absolute()
        return f"data/{digest(str(source.parent.resolve()))[:8]}/{source.name}"

    files = {moved(path): path for path in _data_files(spec, folder)}
    files |= _own_files() | model_files(plan)
    shipped = spec.model_copy(update={"datasets": [e.relocated(moved) for e in spec.datasets]})
    study = shipped.model_dump(mode="json", exclude_defaults=True, by_alias=True)

    package = io.BytesIO()
    with ZipFile(package, "w") as archive:
        # A bare ZipInfo has a fixed date, so the same files give the same zip and are sent once.
        archive.writestr(ZipInfo(STUDY_FILE), yaml.safe_dump(study, sort_keys=False))
        for name in sorted(files):
            archive.writestr(ZipInfo(name), files[name].read_bytes(), ZIP_DEFLATED, 1)
    return package.getvalue()


def _data_files(spec: StudySpec, folder: Path) -> set[Path]:
    return {path.absolute() for entry in spec.datasets for path in entry.files(folder)}


def _own_files() -> dict[str, Path]:
    """The files of intervalbench itself, so that the job runs the version that checked it."""
    package = Path(intervalbench.__file__).parent
    files = {path.relative_to(package.parent).as_posix(): path for path in package.rglob("*")}
    return {n: path for n, path in files.items() if path.is_file() and "__pycache__" not in n}
