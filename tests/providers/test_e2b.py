"""What only E2B does."""

import pytest

from tests.fakes.providers.e2b import NODE_LACKS_IT, TEAM_LACKS_IT
from tests.providers.conftest import on, visit


@on("e2b")
@pytest.mark.parametrize(("refusal", "mode"), [(None, "filesystem"), (TEAM_LACKS_IT, "full"), (NODE_LACKS_IT, "full")])
async def test_a_snapshot_holds_the_memory_only_where_it_must(provider, sandboxes, refusal, mode):
    provider.fake.filesystem_refusal = refusal
    await visit(sandboxes, "source", "echo built > file")
    await sandboxes.copy("source", "copy")
    assert await visit(sandboxes, "copy", "cat file") == "built\n"
    assert provider.fake.snapshot_modes == [mode]
