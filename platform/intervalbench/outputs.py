"""Writing the files that users ask for, so that nothing is lost."""

import os
import uuid
from pathlib import Path

from intervalbench.errors import InputError


def write_atomically(path: Path, content: bytes | str) -> None:
    """Write a file that is either whole or as it was before, making its folder if need be."""
    data = content.encode() if isinstance(content, str) else content
    if path.exists() and not path.is_file():
        path.write_bytes(data)  # A pipe or a device, such as /dev/stdout, mustn't be replaced.
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}.tmp")
    try:
        with draft.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def refuse_to_overwrite(output: Path | None, *inputs: Path | None) -> None:
    """Refuse an output that is a folder or one of the inputs. Call this before the work starts."""
    if output is None or not output.exists():
        return
    if output.is_dir():
        raise InputError(f"'{output}' is a folder. Give the name of a file to write.")
    if any(path is not None and path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"'{output}' is one of the inputs. Give another name for the output.")
