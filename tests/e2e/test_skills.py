from pathlib import Path

from tests import projects
from tests.fakes.model import call, say, shell


def skill(name, body, description="Use it for releases."):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"


def test_skills_come_from_the_base_and_the_operator_and_load_on_demand(pullwright, model, tmp_path, environ):
    files = {
        ".agents/skills/release/SKILL.md": "\ufeff" + skill("release", "Bump the version.").replace("\n", "\r\n"),
        ".agents/skills/release/scripts/bump": "#!/bin/sh\necho bumped\n",
        ".claude/skills/bare/SKILL.md": "No front matter.",
        ".claude/skills/colon/SKILL.md": skill("colon", "", "Use when: always: yes"),
        ".claude/skills/mute/SKILL.md": "---\nname: mute\n---\n",
        ".claude/skills/sly/SKILL.md": skill("../../sly", ""),
    }
    repo = projects.create(tmp_path / "repo", projects.CALC | files)
    (own := Path(environ["PULLWRIGHT_HOME"], "skills/style")).mkdir(parents=True)
    (own / "SKILL.md").write_text(skill("style", "Use tabs.", "Use it for prose."))
    (own / ".env").write_text("TOKEN=1")
    model.play(
        shell("sed -i s/Bump/Drop/ .agents/skills/release/SKILL.md"),
        call("load_skill", name="release"),
        call("load_skill", name="style"),
        shell("git checkout -q .; $TMPDIR/skills/release/scripts/bump; ls -A $TMPDIR/skills/style"),
        call("load_skill", name="bare"),
    )
    done = pullwright.run(repo)
    first = model.requests[0].body.decode()
    assert all(part in first for part in ("release: Use it for releases.", "style: Use it for prose."))
    assert "Bump the version" not in first
    assert [model.heard(n).split("\n")[0] for n in (2, 3)] == ["Bump the version.", "Use tabs."]
    assert model.heard(4).split()[:3] == ["bumped", "SKILL.md", "[exit"]
    assert "the skills are: release, style" in model.heard(5)
    assert done["status"] == "answered"
    for name in ("bare", "colon", "mute", "sly"):
        assert f".claude/skills/{name}/SKILL.md is skipped" in done.err


def test_a_folders_guide_is_shown_once_when_the_agent_works_under_it(pullwright, model, tmp_path):
    files = {
        "web/AGENTS.md": "Rule for web.",
        "web/ui/CLAUDE.md": "Rule for ui.",
        "web/ui/a.js": "",
        "test/AGENTS.md": "Other.",
    }
    repo = projects.create(tmp_path / "repo", projects.CALC | files)
    model.play(
        shell("echo npm test"),
        shell("cd web && echo Mine. > AGENTS.md && git checkout -q ."),
        call("read_file", file_path="/workspace/web/ui/a.js"),
        call("ls", path="web/ui"),
        say("Done."),
    )
    pullwright.run(repo)
    assert "Rule for" not in model.conversation(1)
    assert ("Rule for web." in model.heard(2), "Rule for ui." in model.heard(3)) == (True, True)
    assert [model.conversation().count(each) for each in ("Rule for web.", "Rule for ui.", "Other.")] == [1, 1, 0]
    assert "## Skills" not in str(model.requests[0].json["system"])
