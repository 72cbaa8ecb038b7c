"""A sandbox provider: folders on another machine, reached by a command such as `ssh agent@build-box`."""

import os
import shlex
import subprocess
import uuid

from deepagents.backends.protocol import ExecuteResponse, FileDownloadResponse, FileUploadResponse
from deepagents.backends.sandbox import BaseSandbox


def remotely(script: str, data: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([*shlex.split(os.environ["BUILD_BOX"]), script], input=data, capture_output=True)


class BuildBox(BaseSandbox):
    def __init__(self, name: str) -> None:
        self._name = name

    @property
    def id(self) -> str:
        return self._name

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        done = remotely(f"cd ~/{self.id} && bash -c {shlex.quote(command)} 2>&1")
        return ExecuteResponse(done.stdout.decode(errors="replace"), done.returncode)

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        done = {path: remotely(f"cat > {shlex.quote(path)}", content) for path, content in files}
        return [FileUploadResponse(path, "invalid_path" if each.returncode else None) for path, each in done.items()]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        done = {path: remotely(f"cat {shlex.quote(path)}") for path in paths}
        return [
            FileDownloadResponse(path, each.stdout, "file_not_found" if each.returncode else None)
            for path, each in done.items()
        ]

    def destroy(self) -> None:
        remotely(f"rm -rf ~/{self.id}")


def create(sandbox_id: str | None = None) -> BuildBox:
    if sandbox_id is None:
        remotely(f"mkdir ~/{(sandbox_id := uuid.uuid4().hex)}").check_returncode()
    elif (code := remotely(f"test -d ~/{sandbox_id}").returncode) != 0:
        raise LookupError(sandbox_id) if code == 1 else ConnectionError("the build box does not answer")
    return BuildBox(sandbox_id)
