"""The source of a study's outside models, which workers on other machines need a copy of."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from intervalbench.fitting.imports import is_installed
from intervalbench.fitting.outside import outside_code
from intervalbench.study.plan import Plan


def model_files(plan: Plan) -> dict[str, Path]:
    """The Python files of the models named as ``module:Class``, by their paths for importing.

    A model that pip installed here is left out, and must be installed on the cluster too.
    """
    files: dict[str, Path] = {}
    for code in (code for each in plan.configured_models for code in each.outside_code):
        for top in outside_code(code.module, Path(code.folders[0])):
            if not is_installed(top):
                sources = top.rglob("*.py") if top.is_dir() else [top]
                files |= {path.relative_to(top.parent).as_posix(): path for path in sources}
    return files


@contextmanager
def as_py_modules(files: Mapping[str, Path]) -> Iterator[list[str]]:
    """Copies of these files' modules and packages, for Ray's ``py_modules`` to upload.

    Given a package's own folder, Ray would also upload any data in it.
    """
    with TemporaryDirectory() as folder:
        for name, path in files.items():
            # Ray has already given every worker the files that came with a job.
            if "runtime_resources" not in path.parts:
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, Path(folder, name))
        yield sorted(map(str, Path(folder).iterdir()))
