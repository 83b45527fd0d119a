"""How a model's exception is recorded as a status and a message."""

import traceback
from pathlib import Path
from typing import Any

from intervalbench.errors import InputError, UnsupportedDataError

MODEL_FAULTS = (Exception, SystemExit)


def fault(error: BaseException) -> dict[str, Any]:
    """The status and message for a model's exception."""
    status = "skipped" if isinstance(error, UnsupportedDataError) else "failed"
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}{_where(error)}: "
    return {"status": status, "message": f"{kind}{error}"[:2000]}


def _where(error: BaseException) -> str:
    """The last line outside installed libraries, which is the likeliest to be the user's."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if "site-packages" not in frame.filename]
    return "".join(f" in {Path(f.filename).name}, line {f.lineno}" for f in (own or frames)[-1:])
