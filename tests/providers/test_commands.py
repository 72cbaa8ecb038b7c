"""Commands and files: our own cases, on every kind of sandbox."""

import asyncio
import filecmp
import os
import re
import tracemalloc

import pytest

from pullwright.core.errors import SandboxError
from pullwright.sandboxes.remote import sandbox as remote
from tests.conftest import unique_sleep
from tests.providers.conftest import EVERY, REMOTE, on, said

SLEEP = unique_sleep()[0]  # `local` also sees the processes of tests that run beside this one.


async def sleepers(sandbox, expected):
    """Wait until so many `SLEEP` run in it."""
    count = f"grep -slzx '{SLEEP.split()[1].replace('.', '[.]')}' /proc/[0-9]*/cmdline | wc -l"
    async with asyncio.timeout(60):
        while int((await sandbox.run(count, timeout=30)).text) != expected:
            await asyncio.sleep(0.05)


@on(*EVERY, quick=["langsmith"])
async def test_odd_commands(sandbox):
    assert (await sandbox.run("cat", timeout=30)).exit_code == 0
    assert await said(sandbox, r"printf '\xff\xfe\x00'") == "\ufffd\ufffd\0"
    assert (await sandbox.run("echo a\0b", timeout=30)).exit_code == 126
    assert (await sandbox.run("kill -9 $$", timeout=30)).exit_code == 137
    assert await said(sandbox, 'echo "$A"; pwd', env={"A": "it's $é"}) == f"it's $é\n{sandbox.workdir}\n"
    assert await said(sandbox, """echo '::pullwright::{"code": 9}'""") == '::pullwright::{"code": 9}\n'
    assert await said(sandbox, f"cat > big <<'END'\n{'x' * 3_000_000}\nEND\nwc -c < big") == "3000001\n"
    assert await asyncio.gather(*(said(sandbox, f"echo {n}") for n in range(8))) == [f"{n}\n" for n in range(8)]


@on(*EVERY, quick=["runloop"])
async def test_a_time_out_or_a_stop_ends_what_the_command_started_and_no_more(sandbox, monkeypatch):
    monkeypatch.setattr(remote, "WAIT", 0.4)  # so that it takes several calls
    await said(sandbox, f"(sleep 0.2; seq 30000; exec {SLEEP}) &")
    await sleepers(sandbox, 1)
    command = f"echo begun; {SLEEP} & setsid {SLEEP} & {SLEEP}"

    output = await sandbox.run(command, timeout=1)
    assert (output.text, output.exit_code) == ("begun\n", None)
    await sleepers(sandbox, 1)

    running = asyncio.create_task(sandbox.run(command, timeout=600))
    await sleepers(sandbox, 4)
    running.cancel()
    await asyncio.wait([running])
    await sleepers(sandbox, 1)
    assert (await sandbox.run("yes", timeout=0.1)).exit_code is None


@on(*EVERY)
async def test_closing_ends_background_jobs(sandboxes, sandbox):
    await said(sandbox, f"setsid {SLEEP} &")
    await sleepers(sandbox, 1)
    await sandbox.aclose()
    await sleepers(again := await sandboxes.open("one"), 0)
    await again.aclose()


@on(*EVERY, quick=["daytona"])
async def test_huge_output_keeps_head_and_tail_in_flat_memory(sandbox):
    await said(sandbox, "true")
    tracemalloc.start()
    output = await sandbox.run("echo first; yes filler | head -c 50000000; echo; echo the error", timeout=120)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert output.truncated and output.text.startswith("first\n") and output.text.endswith("the error\n")
    assert len(output.text) < 21_000
    assert peak < 5_000_000
    assert await said(sandbox, f"wc -c < {re.search(r'output is in (.+) …', output.text)[1]}") == "50000017\n"
    assert len(await said(sandbox, "yes | head -c 1000000", limit=1_000_000)) == 1_000_000


@on(*EVERY, quick=["e2b"])
async def test_files_and_their_errors(sandbox):
    await said(sandbox, "mkfifo pipe; mkdir folder; touch program; chmod +x program")
    for content in (b"", b"\0\xff\r\n", os.urandom(3_000_000)):
        await sandbox.upload("a folder/-it's é", content)
        assert await sandbox.download("a folder/-it's é", limit=3_000_000) == content
    with pytest.raises(OSError, match="larger than 1 MB"):
        await sandbox.download("a folder/-it's é", limit=1 << 20)
    await sandbox.upload("program", b"#!/bin/sh\necho still")
    assert await said(sandbox, "./program") == "still\n"
    for path, reason in [("absent", "does not exist"), ("pipe", "not a file"), ("folder", "not a file")]:
        with pytest.raises(OSError, match=reason):
            await sandbox.download(path, limit=100)
    for path, reason in [("pipe", "not a regular file"), ("folder", "Is a directory")]:
        with pytest.raises(OSError, match=reason):
            await sandbox.upload(path, b"x")


@on(*REMOTE)
async def test_a_large_file_travels_in_pieces(provider, sandbox, tmp_path):
    sent, back = tmp_path / "sent", tmp_path / "back"
    sent.write_bytes(os.urandom(200 << 20 if provider.kind == "e2b" else 17 << 20))
    await sandbox.upload("bundle", sent)
    await sandbox.download("bundle", limit=200 << 20, to=back)
    assert filecmp.cmp(sent, back, shallow=False)
    assert await said(sandbox, f"find {sandbox.ours} -size +1M") == ""
    await said(sandbox, "rm bundle")
    for file in (sent, back):
        file.unlink()


@on("e2b", slow=False)
async def test_the_keeper_is_hard_to_kill_by_accident_and_its_death_ends_the_command(sandbox):
    names = "cat /proc/$PPID/comm /proc/$PPID/cmdline"
    assert not re.search("python|server", await said(sandbox, f"rm -rf $TMPDIR/* # server\n{names}"))
    assert (await sandbox.run(f"kill -9 $PPID; {SLEEP}", timeout=60)).exit_code == 137
    await sleepers(sandbox, 0)


@on("e2b", slow=False)
async def test_a_program_that_the_image_lacks_is_named(provider, sandboxes):
    def empty_its_path():
        provider.fake.made[0].variables["PATH"] = "/bin/none"

    provider.fake.on_create = empty_its_path
    with pytest.raises(SandboxError, match=r"its image has no bash. Use one with bash, git and python3"):
        await sandboxes.open("one")
    assert not provider.fake.made[0].machine
