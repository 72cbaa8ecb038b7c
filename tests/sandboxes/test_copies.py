from pullwright.sandboxes.copies import Copies


async def test_a_spare_is_used_once_and_only_for_its_own_build(tmp_path, monkeypatch):
    monkeypatch.setattr("pullwright.sandboxes.copies.SPARE_DELAY", 0)
    source, copies = tmp_path / "source", Copies()
    for part in ("workspace", "home"):
        (source / part).mkdir(parents=True)

    async def copy(name, build, content):
        (source / "ready").write_text(build)
        (source / "workspace/file").write_text(content)
        await copies.copy(source, tmp_path / name)
        await copies._making[source]
        found = (tmp_path / name / "workspace/file").read_text()
        (tmp_path / name / "workspace/file").write_text("an agent's write")
        return found

    assert await copy("a", "first build", "one") == "one"
    assert await copy("b", "first build", "two") == "one"  # made ahead of time
    assert await copy("c", "second build", "three") == "three"
