"""A project's detected checks are skipped only if none of its files names the project that changed."""

import json

import pytest

from pullwright.core.repository.config import Conventions
from pullwright.gates.checks.applying import reached
from pullwright.repo.profile.loading import load_profile
from tests import projects
from tests.e2e.verifying import subject_of

NODE = {
    "package.json": json.dumps({"workspaces": ["packages/a", "packages/b", "packages/c"]}),
    "README.md": "See packages/b/.",
    ".github/workflows/release.yml": "run: cd packages/b",
    **{
        f"packages/{name}/package.json": json.dumps({"name": f"@x/lib-{name}", "scripts": {"test": "node --test"}})
        for name in "abc"
    },
    "packages/a/index.js": "const sum = (a, b) => a + b",
}
MIXED = {
    "requirements.txt": "pytest",
    "app/x.py": "",
    "tests/test_x.py": "def test_it(): pass  # as on the web",
    "web/package.json": json.dumps({"scripts": {"test": "node --test tests/"}}),
    "web/index.js": "require('./app/x')",
}
B = "packages/b/index.js"


@pytest.mark.parametrize(
    ("files", "changed", "checks"),
    [
        (NODE, B, []),
        (NODE | {"packages/a/x.js": "require('../b')"}, B, ["test-a"]),
        (NODE | {"packages/a/x.ts": 'import b from "@x/lib-b"'}, B, ["test-a"]),
        (NODE | {"packages/a/x.js": "require('../c')", "packages/c/x.js": "require('../b')"}, B, ["test-c", "test-a"]),
        (NODE | {"tsconfig.json": '{"paths": {"~": ["packages/b/src"]}}'}, B, ["test-a", "test-c"]),
        (NODE | {"packages/a/x.js": "require(`../${name}`)"}, B, ["test-a"]),
        (NODE | {"packages/a/x.js": "require('../' + name)"}, B, ["test-a"]),
        (NODE | {"packages/a/x.js": "load(join(root, 'packages', name))"}, B, ["test-a"]),
        (NODE | {"packages/a/x.js": "import(`@x/${name}`)"}, B, ["test-a"]),
        (NODE | {"packages/a/x.js": "load(join(here, '..', 'index.js'), `./${name}`)"}, B, []),
        (MIXED, "web/schema.json", []),
        (MIXED | {"tests/test_y.py": "open(ROOT / 'web' / 'schema.json')"}, "web/schema.json", ["test"]),
        (MIXED, "app/x.py", []),
        (MIXED | {"web/a.test.js": "execSync('python3 -m app.x')"}, "app/x.py", ["test-web"]),
    ],
)
async def test_a_use_that_no_manifest_declares(open_services, tmp_path, files, changed, checks):
    projects.commit(repo := projects.create(tmp_path / "repo", files), {changed: "1"})
    services = await open_services()
    subject = await subject_of(services, repo, "HEAD")
    mirror = services.disk.mirror(subject.repository)
    profile = await load_profile(mirror, "main", subject.base, Conventions())
    assert await reached(profile, await mirror.change(subject.start, subject.head), mirror) == checks


@pytest.mark.parametrize(
    ("target", "checks"), [("../b/index.js", ["test-a"]), ("../b", ["test-a"]), ("../b/x.js", ["test-a"]), ("../c", [])]
)
async def test_a_use_through_a_symbolic_link(open_services, tmp_path, target, checks):
    ((repo := projects.create(tmp_path / "repo", NODE)) / "packages/a/shared").symlink_to(target)
    projects.commit(repo, {})
    projects.commit(repo, {B: "1"})
    services = await open_services()
    subject = await subject_of(services, repo, "HEAD")
    mirror = services.disk.mirror(subject.repository)
    profile = await load_profile(mirror, "main", subject.base, Conventions())
    assert await reached(profile, await mirror.change(subject.start, subject.head), mirror) == checks
