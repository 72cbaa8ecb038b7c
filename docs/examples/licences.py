"""A check: it gives what is wrong with a change, and nothing if it passes."""

from collections.abc import Iterator

from pullwright import Change


def licence_headers(change: Change) -> Iterator[str]:
    for path, content in change.files.items():
        if path.endswith(".py") and not path.startswith("tests/") and b"SPDX-License-Identifier" not in content:
            yield f"{path} needs the line `# SPDX-License-Identifier: MIT`"
