"""Deep Agents' file tools, on our sandbox.

Its own sandbox backend needs a working `python3` inside and reads only UTF-8. This one moves bytes.
"""

import asyncio
import base64
import posixpath
import re
import shlex

from deepagents.backends.protocol import (
    EditResult,
    ExecuteResponse,
    FileDownloadResponse,
    FileUploadResponse,
    GlobResult,
    GrepMatch,
    GrepResult,
    LsResult,
    ReadResult,
    SandboxBackendProtocol,
    WriteResult,
)
from deepagents.backends.utils import slice_read_response
from wcmatch import glob

from pullwright.agent.text_files import TextFile, UnknownEncoding
from pullwright.sandboxes.base import Sandbox

LARGEST_FILE = 32 << 20
LARGEST_LISTING = 8 << 20
MOST_PATHS = 500
COMMAND_TIMEOUT = 300
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_ONLY_ITS_FORM = (
    "Error: nothing changed. The file has this text already, and keeps its encoding, byte order mark and line endings. "
    "To convert those, use a command."
)
_SKIPPED = (".git", ".venv", "node_modules", "__pycache__")


def _matches(path: str, root: str, pattern: str) -> bool:
    pattern = pattern.removeprefix(f"{root}/")
    pattern = pattern.lstrip("/") if "/" in pattern else f"**/{pattern}"
    relative = posixpath.relpath(path, root) if path != root else posixpath.basename(path)
    return glob.globmatch(relative, pattern, flags=glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB)


class SandboxFiles(SandboxBackendProtocol):
    """Deep Agents hides any tool named `execute`, ours too, unless the backend is of this class."""

    def __init__(self, sandbox: Sandbox, *, images: bool = True) -> None:
        self._sandbox, self._images = sandbox, images

    @property
    def id(self) -> str:
        return self._sandbox.workdir

    async def aexecute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        """For middleware that is given the backend. The agent's own `execute` is `tools/shell.py`."""
        output = await self._sandbox.run(command, timeout=timeout or COMMAND_TIMEOUT, limit=LARGEST_LISTING)
        return ExecuteResponse(output.text, output.exit_code, output.truncated)

    async def aread(self, file_path: str, offset: int = 0, limit: int = 2000) -> ReadResult:
        try:
            data = await self._sandbox.download(file_path, limit=LARGEST_FILE)
        except FileNotFoundError:
            return ReadResult(error=f"{file_path} was not found")
        except OSError as error:
            return ReadResult(error=str(error))
        if file_path.lower().endswith(_IMAGES):
            return await self._image(file_path, data)
        if (file := TextFile(data)).is_binary:
            return ReadResult(error=f"{file_path} is a binary file ({len(data):,} bytes). Inspect it with a command.")
        return slice_read_response({"content": file.shown, "encoding": "utf-8"}, offset, limit)

    async def _image(self, path: str, data: bytes) -> ReadResult:
        """Scaled here already, so that the saved conversation stays small."""
        from pullwright.models.images import acceptable  # Pillow takes memory that most runs do not need.

        if not self._images:
            return ReadResult(error=f"{path} is not an image that you can be shown")
        try:
            _, data = await asyncio.to_thread(acceptable, data)
        except ValueError as error:
            return ReadResult(error=f"{path} is not an image that you can be shown: {error}")
        return ReadResult(file_data={"content": base64.b64encode(data).decode(), "encoding": "base64"})

    async def awrite(self, file_path: str, content: str) -> WriteResult:
        try:
            earlier = await self._sandbox.download(file_path, limit=LARGEST_FILE)
        except OSError:  # It is new, or too large to keep anything of.
            earlier = b""
        try:
            file = TextFile(earlier)
            data = (TextFile(b"") if file.is_binary else file).rewritten(content)
            if data == earlier and content != earlier.decode(errors="replace"):
                return WriteResult(error=_ONLY_ITS_FORM)
            await self._sandbox.upload(file_path, data)
        except (OSError, UnknownEncoding) as error:
            return WriteResult(error=f"Error: {error}")
        return WriteResult(path=file_path)

    async def aedit(self, file_path: str, old_string: str, new_string: str, replace_all: bool = False) -> EditResult:
        try:
            file = TextFile(await self._sandbox.download(file_path, limit=LARGEST_FILE))
            if not (found := file.matches(old_string)):
                return EditResult(
                    error=f"Error: not found: old_string is not in {file_path}. Read the file, and copy it exactly."
                )
            if (times := len(found)) > 1 and not replace_all:
                return EditResult(
                    error=f"Error: multiple matches: old_string occurs {times} times. Add context, or set replace_all."
                )
            await self._sandbox.upload(file_path, file.replaced(found, new_string))
        except FileNotFoundError:
            return EditResult(error=f"Error: {file_path} was not found")
        except (OSError, UnknownEncoding) as error:
            return EditResult(error=f"Error: {error}")
        return EditResult(path=file_path, occurrences=times)

    async def als(self, path: str) -> LsResult:
        output = await self._sandbox.run(f"ls -1ApL -- {shlex.quote(path)}/", timeout=30)
        if output.exit_code not in (0, 1):  # 1 is a broken link among the entries.
            return LsResult(error=output.text.strip())
        names = [name for name in output.text.splitlines() if not name.startswith("ls: ")]
        return LsResult(entries=[{"path": posixpath.join(path, name), "is_dir": name.endswith("/")} for name in names])

    async def aglob(self, pattern: str, path: str | None = None) -> GlobResult:
        root = path or self._sandbox.workdir
        skipped = " -o ".join(f"-name {name}" for name in _SKIPPED)
        command = f"find -H {shlex.quote(root)} -mindepth 1 \\( {skipped} \\) -prune -o ! -type d -print0 2>/dev/null"
        output = await self._sandbox.run(command, timeout=8, limit=LARGEST_LISTING)
        found = sorted(each for each in output.text.split("\0")[:-1] if _matches(each, root, pattern))
        cut = len(found) > MOST_PATHS or output.truncated or output.exit_code is None
        return GlobResult(matches=[{"path": each} for each in found[:MOST_PATHS]], truncated=cut)

    async def agrep(
        self, pattern: str, path: str | None = None, glob: str | None = None, *, max_count: int | None = None
    ) -> GrepResult:
        root = path or self._sandbox.workdir
        arguments = f"-e {shlex.quote(pattern)} -- {shlex.quote(root)}"
        ripgrep = f"rg --no-config --no-messages --hidden -g '!.git' -HnF0 {arguments}"
        grep = f"grep -rsIHnF --null {' '.join(f'--exclude-dir={name}' for name in _SKIPPED)} {arguments}"
        command = f"if command -v rg >/dev/null; then {ripgrep}; else {grep}; fi"
        output = await self._sandbox.run(command, timeout=30, limit=LARGEST_LISTING)
        matches: list[GrepMatch] = [
            {"path": file, "line": int(line), "text": text.rstrip("\r")[:500]}
            for file, line, text in re.findall(r"(?m)^([^\0\n]+)\0(\d+):(.*)$", output.text)
            if not glob or _matches(file, root, glob)
        ]
        if not matches and output.exit_code not in (0, 1):
            return GrepResult(error=f"Error: {root} could not be searched. {output.text[:300]}")
        cut = output.truncated or output.exit_code is None or len(matches) > (max_count or len(matches))
        return GrepResult(matches=matches[:max_count], truncated=cut)

    async def adownload_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        async def download(path: str) -> FileDownloadResponse:
            if not posixpath.isabs(path):
                return FileDownloadResponse(path, error="invalid_path")
            try:
                return FileDownloadResponse(path, await self._sandbox.download(path, limit=LARGEST_FILE))
            except OSError:
                return FileDownloadResponse(path, error="file_not_found")

        return [await download(path) for path in paths]

    async def aupload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        async def upload(path: str, content: bytes) -> FileUploadResponse:
            if not posixpath.isabs(path):
                return FileUploadResponse(path, error="invalid_path")
            try:
                await self._sandbox.upload(path, content)
            except OSError:
                return FileUploadResponse(path, error="permission_denied")
            return FileUploadResponse(path)

        return [await upload(*file) for file in files]
