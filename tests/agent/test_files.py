import codecs

import pytest

from pullwright.agent.backend import SandboxFiles


@pytest.fixture
async def sandbox(open_sandbox):
    return await open_sandbox()


@pytest.mark.parametrize(
    ("mark", "encoding", "newline"),
    [
        (b"", "utf-8", "\r\n"),
        (codecs.BOM_UTF8, "utf-8", "\n"),
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (b"", "latin-1", "\n"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
    ],
)
async def test_an_edit_changes_only_its_own_bytes(sandbox, mark, encoding, newline):
    def saved(text):
        return mark + text.replace("\n", newline).encode(encoding)

    files = SandboxFiles(sandbox)
    await sandbox.upload("f.txt", saved("one\ntwo\ncafé\n"))
    word = "caf\ufffd" if encoding == "latin-1" else "café"
    assert (await files.aread("f.txt")).file_data["content"] == f"one\ntwo\n{word}\n"
    assert (await files.aedit("f.txt", "one\ntwo", r"\1" + "\nzwei\ndrei")).error is None
    assert await sandbox.download("f.txt", limit=999) == saved(r"\1" + "\nzwei\ndrei\ncafé\n")
    assert (await files.awrite("f.txt", f"zwei\nvier\n{word}\n")).error is None
    assert await sandbox.download("f.txt", limit=999) == saved("zwei\nvier\ncafé\n")


async def test_a_write_that_would_only_convert_a_file_says_so(sandbox):
    await sandbox.upload("run.sh", b"echo a\r\n")
    assert "use a command" in (await SandboxFiles(sandbox).awrite("run.sh", "echo a\n")).error


async def test_an_edit_keeps_mixed_line_endings_and_the_mode(sandbox):
    await sandbox.run(r"printf 'a\nb\r\nc\n' > run.sh; chmod +x run.sh", timeout=10)
    await SandboxFiles(sandbox).aedit("run.sh", "b", "b1\nb2")
    assert (await sandbox.run("test -x run.sh && cat run.sh", timeout=10)).text == "a\nb1\r\nb2\r\nc\n"


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [("z", "y", "is not in"), ("", "y", "is not in"), ("a", "y", "2 times"), ("a a", "è", "encoding is unknown")],
)
async def test_a_refused_edit_loses_nothing(sandbox, old, new, error):
    await sandbox.upload("f.txt", b"a a \xe9")
    assert error in (await SandboxFiles(sandbox).aedit("f.txt", old, new)).error
    assert await sandbox.download("f.txt", limit=99) == b"a a \xe9"


async def test_binary_files_are_not_sent_to_the_model(sandbox):
    await sandbox.run(r"printf 'a\0b' > data.bin; echo text > fake.png", timeout=10)
    assert "binary file" in (await SandboxFiles(sandbox).aread("data.bin")).error
    assert "not an image" in (await SandboxFiles(sandbox).aread("fake.png")).error


@pytest.mark.parametrize("ripgrep", [True, False])
async def test_listing_and_searching(sandbox, ripgrep):
    await sandbox.run(
        "mkdir -p src/deep .git; for f in a.py 'src/deep/b c.py' src/d.js .git/e.py; do echo -- 'x|y' > \"$f\"; done",
        timeout=10,
    )
    if not ripgrep:
        await sandbox.run("mkdir /tmp/bin; ln -s $(which grep find ls) /tmp/bin", timeout=10)
        sandbox.environment["PATH"] = "/tmp/bin"
    files = SandboxFiles(sandbox)

    def names(found):
        return sorted(each["path"].removeprefix("/workspace/") for each in found)

    assert names((await files.als("/workspace/src")).entries) == ["src/d.js", "src/deep/"]
    assert "No such file" in (await files.als("/absent")).error
    assert names((await files.aglob("*.py")).matches) == ["a.py", "src/deep/b c.py"]
    assert names((await files.aglob("src/*.{js,py}")).matches) == ["src/d.js"]
    assert names((await files.agrep("-- x|y", glob="*.py")).matches) == ["a.py", "src/deep/b c.py"]
    assert (await files.agrep("x|y", max_count=1)).truncated
    assert (await files.agrep("absent")).matches == []
