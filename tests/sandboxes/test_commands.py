import asyncio
import contextlib
import os
import re
import resource
import sys
import tracemalloc

import pytest

from pullwright.sandboxes.folders import SERVER
from pullwright.sandboxes.process import ProcessSandbox
from tests.conftest import unique_sleep
from tests.serving import eventually


@pytest.fixture(params=["bubblewrap", "local"])
async def sandbox(request, open_sandbox):
    return await open_sandbox(SANDBOX_TYPE=request.param)


async def test_output_and_exit_code(sandbox):
    output = await sandbox.run("echo out; echo err > /dev/stderr; echo last; exit 3", timeout=10)
    assert (output.text, output.exit_code) == ("out\nerr\nlast\n", 3)


async def test_cat_sees_the_end_of_input(sandbox):
    assert (await sandbox.run("cat", timeout=10)).exit_code == 0


@pytest.mark.parametrize("ending", ["time-out", "stop"])
async def test_every_process_of_a_command_is_ended(sandbox, ending):
    sleep, running = unique_sleep()
    command = f"echo begun; {sleep} & setsid {sleep} & {sleep}"
    task = asyncio.create_task(sandbox.run(command, timeout=3 if ending == "time-out" else 60))
    await asyncio.to_thread(eventually, lambda: running() == 3)
    if ending == "stop":
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
    else:
        output = await task
        assert (output.text, output.exit_code) == ("begun\n", None)
    eventually(lambda: running() == 0, 5)
    assert (await sandbox.run("echo alive", timeout=10)).text == "alive\n"


async def test_a_background_job_outlives_its_command_but_not_the_sandbox(sandbox):
    sleep, running = unique_sleep()
    assert (await sandbox.run(f"(sleep 0.2; seq 100000; exec {sleep}) &", timeout=10)).ok
    await asyncio.to_thread(eventually, lambda: running() == 1)
    await sandbox.aclose()
    eventually(lambda: running() == 0, 5)


async def test_bad_bytes_are_replaced(sandbox):
    assert (await sandbox.run(r"printf '\xff\xfe\x00'", timeout=10)).text == "\ufffd\ufffd\0"
    assert (await sandbox.run("echo a\0b", timeout=10)).exit_code == 126
    assert (await sandbox.run("echo next", timeout=10)).text == "next\n"


async def test_huge_output_keeps_head_and_tail_in_flat_memory(sandbox):
    tracemalloc.start()
    output = await sandbox.run("echo first; yes filler | head -c 50000000; echo; echo the error", timeout=120)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert output.text.startswith("first\n")
    assert output.text.endswith("the error\n")
    assert len(output.text) < 21_000
    assert peak < 2_000_000
    log = re.search(r"output is in (\S+)", output.text)[1]
    assert (await sandbox.run(f"wc -c < {log}", timeout=10)).text == "50000017\n"


async def test_endless_output_still_times_out(sandbox):
    assert (await sandbox.run("yes", timeout=0.3)).exit_code is None


async def test_large_files_arrive_whole(sandbox):
    content = os.urandom(3_000_000)
    await sandbox.upload("a folder/-it's big", content)
    assert await sandbox.download("a folder/-it's big", limit=4_000_000) == content
    with pytest.raises(OSError, match="larger than 1 MB"):
        await sandbox.download("a folder/-it's big", limit=1 << 20)
    written = await sandbox.run(f"cat > big.txt <<'END'\n{'x' * 3_000_000}\nEND\nwc -c < big.txt", timeout=30)
    assert written.text == "3000001\n"


async def test_file_errors_name_their_cause(sandbox):
    await sandbox.run("mkfifo pipe; mkdir folder", timeout=10)
    for path, reason in [("absent", "does not exist"), ("pipe", "not a file"), ("folder", "not a file")]:
        with pytest.raises(OSError, match=reason):
            await sandbox.download(path, limit=100)
    for path, reason in [("pipe", "not a regular file"), ("folder", "Is a directory")]:
        with pytest.raises(OSError, match=reason):
            await sandbox.upload(path, b"x")


async def test_files_persist_between_starts(open_sandbox):
    first = await open_sandbox("thread")
    await first.run("echo kept > file; echo also > ~/file", timeout=10)
    await first.aclose()
    assert (await (await open_sandbox("thread")).run("cat file ~/file", timeout=10)).text == "kept\nalso\n"


async def test_commands_leave_no_descriptor_behind(sandbox):
    await sandbox.run("true", timeout=10)
    await asyncio.sleep(0.1)
    before = len(os.listdir("/proc/self/fd"))
    outputs = await asyncio.gather(*(sandbox.run(f"echo {n}", timeout=30) for n in range(50)))
    assert [each.text for each in outputs] == [f"{n}\n" for n in range(50)]
    await asyncio.to_thread(eventually, lambda: len(os.listdir("/proc/self/fd")) <= before, 5)


async def test_a_start_that_is_cancelled_ends_though_the_launcher_has_forked(tmp_path):
    forked = tmp_path / "forked"
    server = f"{sys.executable} -I -S {SERVER}"
    launcher = ["/bin/sh", "-c", f'{server} "$0" & : > {forked}; wait']
    starting = asyncio.create_task(ProcessSandbox.start(launcher, workdir="/", scratch="/", ports=[0], limits={}))
    await asyncio.sleep(0)
    await asyncio.sleep(0)
    eventually(forked.exists)  # It holds the loop, so asyncio has not finished spawning.
    starting.cancel()
    assert (await asyncio.wait([starting], timeout=30))[0] and starting.cancelled()


async def test_a_sandbox_starts_while_hundreds_of_others_hold_descriptors(open_sandbox):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as held:
        held.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
        for _ in range(1024):
            held.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        assert (await (await open_sandbox()).run("echo ran", timeout=30)).text == "ran\n"
