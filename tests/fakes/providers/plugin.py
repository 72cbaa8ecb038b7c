"""A plug-in as someone might write one: a synchronous `BaseSandbox`, and a factory."""

from deepagents.backends.protocol import ExecuteResponse, FileDownloadResponse, FileUploadResponse
from deepagents.backends.sandbox import BaseSandbox

from tests.fakes.providers.cloud import Cloud


class Backend(BaseSandbox):
    def __init__(self, cloud, id):
        self._cloud, self._id = cloud, id

    @property
    def id(self):
        return self._id

    def execute(self, command, *, timeout=None):
        self._cloud.admit(True)
        return ExecuteResponse(*self._cloud.call(self._cloud.execute(self._id, command)))

    def upload_files(self, files):
        return [
            FileUploadResponse(path, self._cloud.call(self._cloud.write(self._id, path, data))) for path, data in files
        ]

    def download_files(self, paths):
        return [FileDownloadResponse(path, self._cloud.call(self._cloud.read(self._id, path))) for path in paths]

    def destroy(self):
        self._cloud.call(self._cloud.delete(self._id))


class FakePlugin(Cloud):
    variables = {}  # noqa: RUF012

    def factory(self, sandbox_id=None):
        self.admit(True)
        if sandbox_id and sandbox_id not in self.boxes:
            raise LookupError(sandbox_id)
        return Backend(self, sandbox_id or self.call(self.create("", None, {})).id)
