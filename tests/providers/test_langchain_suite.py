"""LangChain's conformance suite, over our Deep Agents backend on each kind of sandbox."""

import contextlib
import functools

import pytest
from deepagents.backends.protocol import GlobResult, LsResult, ReadResult, SandboxBackendProtocol
from langchain_tests.integration_tests import SandboxIntegrationTests

from pullwright.agent.backend import SandboxFiles
from tests.fakes.providers.cloud import Loop
from tests.providers.conftest import EVERY, bare_environ, provide

pytestmark = pytest.mark.slow

NOT_AN_IMAGE = "Its .png holds no image. A model's API would reject it, and every later call of the conversation."
DIFFERENCES = {
    "test_write_existing_file_fails": "Deep Agents' protocol says that `write` overwrites.",
    "test_glob_with_directories": "Deep Agents' protocol says that `glob` never matches a folder.",
    **dict.fromkeys(("test_read_binary_file", "test_aread_binary_image_file"), NOT_AN_IMAGE),
    **{
        f"test_{a}read_binary_file_{size}": NOT_AN_IMAGE
        for a in ("", "a")
        for size in ("100_kib", "1_mib_returns_error")
    },
}


async def spelt_as_the_suite_expects(method, *arguments, **named):
    """Ours spells three things as Deep Agents' own code does: absolute matches, `folder/`, and a page's last line."""
    result = await method(*arguments, **named)
    if isinstance(result, GlobResult):
        result.matches = [{"path": each["path"].removeprefix(named["path"]).lstrip("/")} for each in result.matches]
    if isinstance(result, LsResult) and result.entries:
        result.entries = [{**each, "path": each["path"].rstrip("/")} for each in result.entries]
    if isinstance(result, ReadResult) and result.next_offset:
        result.file_data["content"] = result.file_data["content"].removesuffix("\n")
    return result


class FromAnyThread(SandboxBackendProtocol):
    """Our backend is asynchronous, and belongs to one event loop. The suite calls it both ways, from others."""

    def __init__(self, backend, call):
        for name in ("execute", "read", "write", "edit", "ls", "glob", "grep", "upload_files", "download_files"):
            method = functools.partial(spelt_as_the_suite_expects, getattr(backend, f"a{name}"))
            setattr(self, name, lambda *a, method=method, **named: call(method(*a, **named)))
            setattr(self, f"a{name}", lambda *a, method=method, **named: call.wait(method(*a, **named)))


class TestConformance(SandboxIntegrationTests):
    @pytest.fixture(scope="class", params=EVERY)
    @classmethod
    def sandbox(cls, request, tmp_path_factory):
        folder, stack = tmp_path_factory.mktemp("suite"), contextlib.AsyncExitStack()

        async def begin(provider):
            sandboxes = await stack.enter_async_context(provider.sandboxes())
            stack.push_async_callback(sandboxes.remove, "suite")
            return await stack.enter_async_context(contextlib.aclosing(await sandboxes.open("suite")))

        with provide(request.param, bare_environ(folder), folder) as provider, contextlib.closing(Loop()) as call:
            try:
                sandbox = call(begin(provider))
                cls.root = f"{sandbox.scratch}/suite/"
                yield FromAnyThread(SandboxFiles(sandbox), call)
            finally:
                call(stack.aclose())

    @pytest.fixture(autouse=True)
    def expect_differences(self, request):
        if reason := DIFFERENCES.get(request.node.originalname):
            request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))

    @property
    def sandbox_root_dir(self):
        return self.root
