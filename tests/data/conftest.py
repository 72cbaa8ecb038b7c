import asyncio

import pytest

from pullwright.app import open_app
from pullwright.cli.configuration import load_settings


@pytest.fixture
def inside(environ):
    """Awaits `work(app)` in the store that these variables name, and closes it again."""

    def inside(work, **variables):
        async def opened():
            async with open_app(load_settings(environ | variables), environ | variables) as app:
                return await work(app)

        return asyncio.run(opened())

    return inside
