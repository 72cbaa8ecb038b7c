"""Whatever the agent does with git, its work is in the commit, or is named and kept. Real git, in bubblewrap."""

import shutil

import pytest

from pullwright.core.errors import DatabaseDown
from pullwright.core.threads.events import ToolStarted, unheard
from pullwright.core.threads.thread import PULLWRIGHT, Request, Result
from pullwright.maintenance.sweeping import sweep
from pullwright.repo.left_out.archive import choose
from pullwright.repo.left_out.reasons import FORKS_WORK, LeftFile
from pullwright.repo.left_out.stashes import is_in_the_files
from pullwright.repo.left_out.written import Written
from pullwright.repo.profile.loading import load_profile
from pullwright.repo.worktrees.thread_tree import ThreadTree
from pullwright.workflows.preparing.handover import take_over
from pullwright.workflows.preparing.new_thread import new_thread
from tests import projects
from tests.projects import CALC, FIX, git
from tests.repo.test_lfs_and_submodules import head, link

slow = pytest.mark.slow
MB = 1 << 20
COMMIT = "git -c user.name=a -c user.email=a@b commit -q"
CONFIG = 'setup = "mkdir made; echo 1 > made/a"\n[checks]\nt = "true"\n'
FILES = CALC | {".gitignore": "lib/\n", ".pullwright.toml": CONFIG}


class Bench:
    """A thread and its sandbox, with a shell in place of the agent."""

    async def begin(self, services, repo):
        self.services, self.store, self.repo = services, services.store, repo
        thread = await new_thread(services, await services.forges.locate(str(repo)), "Fix add()", None, None)
        self.id, environments = thread.id, services.disk.environments(thread.repository, unheard)
        self.mirror, self.tree = environments.mirror, ThreadTree(thread.id, self.store, environments, None)
        self.profile = await load_profile(self.mirror, "main", thread.parent, services.settings.conventions, None)
        self.run = await self.store.submit(thread.id, Request(author=PULLWRIGHT), ())
        await self.store.finish_run(self.run, Result(thread=thread.id, status="waiting"))

    async def shell(self, command):
        sandbox = (await self.tree.open(self.profile)).sandbox
        await self.store.append(self.run, ToolStarted(call="c", tool="execute", detail=command))
        output = await sandbox.run(f"set -e\n{command}", timeout=60)
        assert output.ok, output.text
        return output.text.strip()

    async def committed(self):
        await self.tree.look()
        thread = await self.store.thread(self.id)
        return list((await self.mirror.change(thread.parent, thread.work or thread.parent)).paths)

    async def said(self):
        left = await self.tree.look()
        return " ".join([*left.warnings, *left.notes])

    async def swept(self):
        await self.tree.aclose()
        await sweep(self.services.disk)
        assert await self.services.disk.sandboxes.names("thread-") == []


@pytest.fixture
async def bench_on(open_services):
    bench = Bench()

    async def begin(repo, **variables):
        await bench.begin(await open_services(PULLWRIGHT_SANDBOX_IDLE_SECONDS="0", **variables), repo)
        return bench

    yield begin
    await bench.tree.aclose()


@pytest.fixture
async def bench(bench_on, tmp_path):
    repo = projects.create(tmp_path / "repo", FILES)
    projects.commit(repo, {"README": "Sums.\n"})
    return await bench_on(repo)


def cases(*rows):
    """The first is in the default suite."""
    return [pytest.param(*row[1:], id=row[0], marks=[slow] * bool(at)) for at, row in enumerate(rows)]


NEW_PACKAGE = "mkdir -p pkg/in; echo 1 > pkg/a.py; echo 2 > pkg/in/b.py; git -C pkg init -q"
JUNK = "mkdir .venv; cp README .venv"


@pytest.mark.parametrize(
    ("command", "paths"),
    cases(
        (
            "a .git with commits",
            f"{NEW_PACKAGE}; (cd pkg; git add -A; {COMMIT} -m a); git add -A",
            "pkg/a.py pkg/in/b.py",
        ),
        ("a .git in a .git", f"{NEW_PACKAGE}; git -C pkg/in init -q", "pkg/a.py pkg/in/b.py"),
        ("assume-unchanged", f"git update-index --assume-unchanged calc.py; {FIX}", "calc.py"),
        ("skip-worktree", f"git update-index --skip-worktree calc.py README; {FIX}; rm README", "README calc.py"),
        ("sparse", f"git sparse-checkout set --sparse-index src; mkdir doc; echo 1 > doc/a; {FIX}", "calc.py doc/a"),
        ("no .git", f"rm -rf .git; {JUNK}; {FIX}", "calc.py"),
        ("a new .git", f"rm -rf .git; {JUNK}; git init -q; {FIX}; git add -A; {COMMIT} -m all", "calc.py"),
        ("no exclusions", f"echo x > .git/info/exclude; {JUNK}; {FIX}; git add -A", "calc.py"),
        ("other settings", "git config core.fileMode false; git config core.bare true; chmod +x calc.py", "calc.py"),
        ("broken settings", f"{FIX}; echo '[' > .git/config", "calc.py"),
        ("unreadable", f"{FIX}; mkdir d; echo 1 > d/a; chmod 0 calc.py d", "calc.py d/a"),
        (
            "a stash that was applied",
            f"{FIX}; touch n; git stash -uq; git stash apply -q; sed -i s/+/^/ calc.py",
            "calc.py n",
        ),
        (
            "a branch that was merged",
            f"git switch -qc x; {FIX}; {COMMIT} -am a; git switch -q work; git merge -q --squash x",
            "calc.py",
        ),
        ("a new branch", f"git switch -qc x; {FIX}; {COMMIT} -a --amend -m a", "calc.py"),
        ("old code in a work tree", f"{FIX}; git worktree add -q --detach old; cp calc.py old", "calc.py"),
    ),
)
async def test_what_goes_into_the_commit_with_no_question(bench, command, paths):
    await bench.shell(command)
    assert await bench.committed() == paths.split()
    assert await bench.said() == ""
    await bench.tree.aclose()
    await bench.tree.open(bench.profile)
    assert await bench.committed() == paths.split()


@pytest.mark.parametrize(
    ("command", "named", "back"),
    cases(
        ("a stash", f"{FIX}; echo new > n; git stash -uq", "the stash `stash@{0}`", "git stash pop; test -f n"),
        ("a branch", f"git switch -qc x; {FIX}; {COMMIT} -am a; git switch -q work", "the branch x", "git merge x"),
        (
            "our branch",
            f"{FIX}; {COMMIT} -am a; git switch -qc x HEAD~",
            "the branch work",
            "git merge $(git branch --list left/*)",
        ),
        (
            "detached",
            f"git switch -qd; {FIX}; {COMMIT} -am a; git switch -q work",
            "the branch left/",
            "git merge $(git branch --list left/*)",
        ),
        (
            "a work tree",
            f"git worktree add -qd $TMPDIR/w; cd $TMPDIR/w; {FIX}",
            "the linked work tree w",
            "git merge w",
        ),
        (
            "a stash in a new .git",
            f"rm -rf .git; git init -q; git add calc.py; {COMMIT} -m a; {FIX}; git stash -q",
            "the stash",
            "git stash pop",
        ),
        (
            "our pattern",
            "mkdir build; sed s/-/+/ calc.py > build/make.py",
            "build output: build/make.py",
            "cp build/make.py calc.py",
        ),
        (
            ".gitignore",
            "mkdir lib; sed s/-/+/ calc.py > lib/a.py",
            ".gitignore ignores it: lib/a.py",
            "cp lib/a.py calc.py",
        ),
        (
            "exclude",
            "echo a.py >> .git/info/exclude; sed s/-/+/ calc.py > a.py",
            "exclude lists it: a.py",
            "cp a.py calc.py",
        ),
        ("set-up's folder", "sed s/-/+/ calc.py > made/a.py", "put there: made/a.py", "cp made/a.py calc.py"),
        (
            "a package's name",
            "mkdir -p t/node_modules; sed s/-/+/ calc.py > t/node_modules/a.js",
            "put there: t/node_modules/a.js",
            "cp t/*/a.js calc.py",
        ),
        ("a clone", f"git clone -q . c; cd c; {FIX}", "another repository: c/", "git -C c diff | git apply"),
        ("a name that git refuses", "sed s/-/+/ calc.py > git~1", "could not add it: `git~1`", "cp git~1 calc.py"),
    ),
)
async def test_what_stays_out_is_named_and_outlasts_the_sweep(bench, command, named, back):
    await bench.shell(command)
    assert await bench.committed() == []
    assert named in await bench.said()
    assert bench.tree.left.doubts
    for _ in range(2):
        await bench.swept()
        await bench.tree.open(bench.profile)
        assert await bench.committed() == []
        assert "Left out of the commit" in await bench.said()
    assert "a + b" in await bench.shell(f"{back}; cat calc.py")


@pytest.mark.parametrize(
    ("command", "state"),
    cases(
        ("rebase", f"{FIX}; {COMMIT} -am a; git rebase -q -x false HEAD~2 || true", "a rebase"),
        ("bisect", "git bisect start HEAD HEAD~", "a bisection"),
        ("am", "git format-patch -1 --stdout | git am || true", "`git am`"),
        ("cherry-pick", f"echo 1 > README; {COMMIT} -am a; git cherry-pick HEAD~ || true", "a cherry-pick"),
        ("an older commit", "git checkout -q HEAD~", "the branch work"),
    ),
)
async def test_what_git_has_not_finished(bench, command, state):
    await bench.shell(command)
    assert state in " ".join((await bench.tree.look()).doubts.values())


async def test_the_sweep_keeps_large_files_and_edits_in_submodules(bench_on, github, calc, tmp_path):
    github.host(library := projects.create(tmp_path / "library", {"a": "1\n", "b": "1\n"}), "acme/library")
    link(calc, "sub", "https://github.com/acme/library", head(library))
    bench = await bench_on(calc, PULLWRIGHT_READ_REPOS="acme/library")
    await bench.shell(f"""
        mkdir build; echo make > build/make.py; head -c 11M /dev/zero > large; echo 1 > build/$'\\xff'
        cd sub; echo stashed > b; git stash -q; echo 2 > a; {COMMIT} -am a; echo 3 > new; rm b
    """)
    await bench.swept()
    assert (await bench.shell("cat build/* sub/*; wc -c < large")).split() == ["make", "1", "2", "3", str(11 * MB)]
    assert "+stashed" in await bench.shell("cat .git/kept/submodules/sub/*")
    assert await bench.committed() == []


@slow
async def test_a_crash_while_the_archive_is_stored_hides_nothing_that_it_lacks(bench, monkeypatch):
    await bench.shell("truncate -s 201M huge; mkdir lib; echo 1 > lib/a.py")
    real = type(bench.store).update_thread

    async def dies(store, thread, **changes):
        if "unkept" in changes:
            raise DatabaseDown("It is gone.")
        return await real(store, thread, **changes)

    with monkeypatch.context() as patch:
        patch.setattr(type(bench.store), "update_thread", dies)
        with pytest.raises(DatabaseDown):
            await bench.tree.look()
    await bench.tree.aclose()
    await sweep(bench.services.disk)
    assert await bench.services.disk.sandboxes.names("thread-") == [f"thread-{bench.id}"]


@slow
async def test_a_kept_patch_is_no_longer_left_out_once_it_is_applied(bench):
    await bench.shell(f"{FIX}; mkdir .git/kept; git diff > {FORKS_WORK}; git checkout -q .")
    assert "a fork's pull request" in await bench.said()
    await bench.shell(f"git apply {FORKS_WORK}")
    assert await bench.said() == ""


@slow
async def test_work_past_the_limit_is_spared_once_other_sandboxes_have_made_room(bench, monkeypatch):
    await bench.shell("truncate -s 201M huge")
    await bench.tree.aclose()
    answers = iter([True])
    monkeypatch.setattr("pullwright.maintenance.sweeping.is_nearly_full", lambda *_, **__: next(answers, False))
    await sweep(bench.services.disk)
    assert await bench.services.disk.sandboxes.names("thread-") == [f"thread-{bench.id}"]


@slow
async def test_build_output_past_the_limit_does_not_keep_the_sandbox(bench):
    await bench.shell("mkdir dist; for n in 1 2 3 4; do truncate -s 6M dist/$n.js; done")
    await bench.shell("echo 1 > dist/mine.py")
    await bench.swept()
    assert await bench.shell("ls dist") == "mine.py"
    assert (await bench.store.thread(bench.id)).lost == ("4 files in dist/",)


@slow
@pytest.mark.parametrize(
    ("command", "name"),
    [
        (f"{FIX}; git stash -q", "the stash `stash@{0}`"),
        ("truncate -s 201M huge", "huge"),
        ("mkdir lib; truncate -s 201M lib/data.bin", "lib/data.bin"),
    ],
)
async def test_work_past_the_limit_keeps_its_sandbox_until_the_disk_fills(bench, monkeypatch, command, name):
    monkeypatch.setattr("pullwright.repo.left_out.archive.ROOM_FOR_GIT", 10)
    await bench.shell(command)
    await bench.tree.aclose()
    await sweep(bench.services.disk)
    assert await bench.services.disk.sandboxes.names("thread-") == [f"thread-{bench.id}"]

    monkeypatch.setattr("pullwright.maintenance.sweeping.is_nearly_full", lambda *_, **__: True)
    await bench.swept()
    await bench.tree.open(bench.profile)
    assert (await bench.store.thread(bench.id)).lost == (name,)


@slow
async def test_a_move_onto_a_persons_commit_loses_and_adds_nothing(bench):
    await bench.shell(f"""
        {NEW_PACKAGE}; truncate -s 201M 'too [large]'; mkdir build lib; echo mine > build/make.py; echo mine > lib/a.py
        echo stashed >> README; git stash -q; git update-index --skip-worktree calc.py; {FIX}
    """)
    projects.commit(bench.repo, {".gitignore": "", "build/make.py": "theirs\n"})
    assert await bench.tree.move_onto(await bench.mirror.fetch("main"), bench.profile) == []
    assert await bench.committed() == ["calc.py", "pkg/a.py", "pkg/in/b.py"]
    found = await bench.shell("cat build/make.py .git/kept/build/make.py lib/a.py; git stash list | wc -l; ls too*")
    assert found.splitlines() == ["theirs", "mine", "mine", "1", "too [large]"]


@slow
async def test_a_stash_on_a_base_that_was_rewritten_comes_back_as_a_patch(bench):
    await bench.shell(f"{FIX}; git stash -q")
    await bench.tree.discard(bench.profile)
    git(bench.repo, "commit", "-q", "--amend", "-m", "Rewritten")
    base = await bench.mirror.fetch("main")
    await bench.store.update_thread(bench.id, base_commit=base, parent=base, work=None)
    shutil.rmtree(bench.services.disk.sandboxes.root)  # The prepared environment has the old base.
    bench.profile = await load_profile(bench.mirror, "main", base, bench.services.settings.conventions, None)
    await bench.tree.open(bench.profile)
    assert "did not fit the files of a new sandbox: .git/kept/stash-" in await bench.said()
    assert "a + b" in await bench.shell("git apply .git/kept/*.patch; cat calc.py")
    assert await bench.said() == ""


@slow
async def test_a_stash_is_stored_by_the_save_that_misses_it(bench):
    await bench.shell(f"{FIX}; git stash -q")
    await bench.tree.save_step(unheard)
    await bench.tree.forget()
    assert "a + b" in await bench.shell("git stash pop; cat calc.py")


@pytest.mark.parametrize("folder", cases(("its files", "thread-*/workspace"), ("all", "*")))
async def test_a_folder_that_is_deleted_by_hand(bench, folder):
    await bench.shell(f"{FIX}; mkdir build; echo make > build/make.py")
    await bench.tree.look()
    for each in bench.services.disk.sandboxes.root.glob(folder):
        shutil.rmtree(each)
    await bench.tree.save()
    assert await bench.shell("cat build/make.py") == "make"
    assert await bench.committed() == ["calc.py"]


@slow
async def test_a_deleted_mirror_is_made_again_from_the_sandbox(bench):
    """As after a crash, so that the store has nothing. The remote has lost the base too."""
    await bench.shell(f"{FIX}; mkdir lib; touch lib/forced; git add -f lib")
    await bench.tree.save()
    await bench.tree.aclose()
    for command in ("reset -q --hard HEAD~", "reflog expire --expire=now --all", "gc -q --prune=now"):
        git(bench.repo, *command.split())
    shutil.rmtree(bench.mirror.folder.parent)
    await take_over(bench.services.disk, bench.id)
    assert await bench.committed() == ["calc.py", "lib/forced"]


def diff(*hunks):
    return "diff --git a/f b/f\n" + "".join(f"@@ -{place} +1 @@\n+{line}\n" for place, line in hunks)


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        (diff(("2", "a + b"), ("9,0", "test_add")), True),
        (diff(("1,3", "b + a"), ("7,0", "  test_add")), True),
        (diff(("2", "a + b"), ("9,0", "test_other")), False),
        (diff(("5", "# A comment"), ("9,0", "test_add")), False),
        ("", False),
    ],
)
def test_whether_a_stash_was_applied(work, expected):
    assert is_in_the_files(diff(("2", "a + b"), ("9,0", "test_add")), work) == expected


@pytest.mark.parametrize(
    ("command", "wrote"),
    [
        ("cat > build/make.py <<EOF", True),
        ("cd build && echo 1 | tee -a 'make.py'", True),
        ("mv make /workspace/build/make.py; ls", True),
        ("python -c \"open('build/make.py', 'w')\"", True),
        ("make && python build/make.py > log", False),
    ],
)
def test_whether_the_agent_wrote_a_file(command, wrote):
    assert (
        Written([ToolStarted(call="c", tool="execute", detail=command)], "/workspace").wrote("build/make.py") == wrote
    )


def test_what_looks_like_work_gets_the_room_first():
    built, large = LeftFile("a.o", MB, "built", "a.o"), LeftFile("data", 11 * MB, "large", "data")
    assert choose([built, large], 11 * MB) == ([large], [], [built])
