"""A client for the REST API of a Ray cluster's job server, which contacts that address only.

Ray's own client can't promise that. It lets RAY_ADDRESS and RAY_API_SERVER_ADDRESS override the
address that it is given, uses proxies from the environment, and follows redirects with the upload.
"""

import hashlib
import os
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests

from intervalbench.errors import InputError

MOST_UPLOAD_BYTES = 100 * 2**20
"""The largest request that Ray's job server takes."""
TOO_LARGE_ADVICE = (
    "Put the files on the cluster's head, and use `ray job submit -- intervalbench run` there."
)
SECONDS_TO_CONNECT = 30
SECONDS_TO_REPLY = 300
"""A server whose head has only just started may take minutes to accept its first job."""


class JobServerClient:
    """Uploads, starts, inspects and stops jobs. Every failure is an InputError.

    Parameters
    ----------
    address
        The server's URL, such as ``http://127.0.0.1:8265``.
    """

    def __init__(self, address: str) -> None:
        if not address.lower().startswith(("http://", "https://")):
            raise InputError(
                f"--address must be a job server's, such as http://HOST:8265, not '{address}'."
            )
        self.address = address.rstrip("/")
        self._headers: dict[str, str] = {}

    def start_job(self, command: str, package: bytes, metadata: dict[str, str]) -> str:
        """Run a shell command on the head, in a folder unzipped from ``package``. Return its id."""
        # Nothing is uploaded until the other end has shown itself to be a job server.
        self._json("GET", "/api/version", field="ray_version")
        name = f"_ray_pkg_{hashlib.sha256(package).hexdigest()[:40]}.zip"
        # Asking for a package also stops the server from deleting it before the job starts.
        if not self._request("GET", f"/api/packages/gcs/{name}", may_be_missing=True).ok:
            self._request("PUT", f"/api/packages/gcs/{name}", data=package)
        environment = {"working_dir": f"gcs://{name}"}
        job = {"entrypoint": command, "runtime_env": environment, "metadata": metadata}
        return self._json("POST", "/api/jobs/", field="submission_id", json=job)

    def jobs(self) -> list[dict[str, Any]]:
        """Ray's details of each of the cluster's jobs, oldest first."""
        self._json("GET", "/api/version", field="ray_version")
        return sorted(self._json("GET", "/api/jobs/"), key=lambda job: job.get("start_time") or 0)

    def job(self, job_id: str) -> dict[str, Any]:
        """Ray's details of one job, such as its ``status`` and ``metadata``."""
        return self._json("GET", _job_path(job_id))

    def log(self, job_id: str) -> str:
        """All that a job has printed so far."""
        return self._json("GET", f"{_job_path(job_id)}/logs", field="logs")

    def stop_job(self, job_id: str) -> bool:
        """Ask a job to stop, and return whether it was still running."""
        return self._json("POST", f"{_job_path(job_id)}/stop", field="stopped")

    def _json(self, method: str, path: str, field: str | None = None, **body: Any) -> Any:
        response = self._request(method, path, **body)
        try:
            return response.json()[field] if field else response.json()
        except ValueError, LookupError, TypeError:
            raise InputError(f"What answers at {self.address} isn't a Ray job server.") from None

    def _request(
        self, method: str, path: str, may_be_missing: bool = False, **body: Any
    ) -> requests.Response:
        response = self._send(method, path, **body)
        # The token is sent only once it is asked for. A server without authentication refuses it.
        if response.status_code == HTTPStatus.UNAUTHORIZED and (token := _token()):
            self._headers = {"Authorization": f"Bearer {token}"}
            response = self._send(method, path, **body)
        status = response.status_code
        if status == HTTPStatus.OK or (may_be_missing and status == HTTPStatus.NOT_FOUND):
            return response
        raise InputError(f"The job server at {self.address} {_refusal(response)}")

    def _send(self, method: str, path: str, **body: Any) -> requests.Response:
        with requests.Session() as session:
            # This turns off proxies, and with them the variable for a site's own certificates.
            session.trust_env = False
            session.verify = os.environ.get("REQUESTS_CA_BUNDLE") or True
            try:
                return session.request(
                    method,
                    self.address + path,
                    headers=self._headers,
                    allow_redirects=False,
                    timeout=(SECONDS_TO_CONNECT, SECONDS_TO_REPLY),
                    **body,
                )
            except requests.exceptions.InvalidHeader:
                # The library's own message would show the token.
                raise InputError("The cluster's token must be one line of text.") from None
            except (requests.RequestException, ValueError) as error:
                raise InputError(
                    f"Can't reach a job server at {self.address}: {_root_cause(error)}"
                ) from None


def _job_path(job_id: str) -> str:
    if not job_id.strip(". "):
        raise InputError(f"'{job_id}' isn't a job's id.")
    return f"/api/jobs/{quote(job_id, safe='')}"


def _token() -> str:
    """The cluster's token, from the places where Ray looks for it and in the same order."""
    if token := os.environ.get("RAY_AUTH_TOKEN"):
        return token.strip()
    path = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray" / "auth_token")
    return path.read_text().strip() if path.is_file() else ""


def _refusal(response: requests.Response) -> str:
    status = response.status_code
    if response.is_redirect:
        return (
            f"redirects to {response.headers['Location']}, and nothing was sent there. "
            "If that is your cluster, give its address."
        )
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return "refused us. Set RAY_AUTH_TOKEN to the cluster's token."
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        return f"refused the study's files as too large. {TOO_LARGE_ADVICE}"
    # Ray's errors are tracebacks, whose last line has the reason.
    reason = (response.text.strip() or response.reason or "?").splitlines()[-1][:500]
    return f"didn't take the request (HTTP {status}): {reason}"


def _root_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
