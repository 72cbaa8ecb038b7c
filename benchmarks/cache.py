"""How much of a thread's input lies in a prefix that its provider has already cached. The target is 90%.

The thread has a plan, 100 steps, a repair and two follow-ups, each started by a process of its own. The tests' fake
model keeps the cache by each vendor's documented rules, and no entry expires.
"""

import json
import subprocess
import sys
from pathlib import Path

import measures
import repositories

from tests import projects
from tests.fakes.model import FakeModel, call, say, shell, submit
from tests.fakes.models.caching import PromptCache

LEAST_SHARE = 0.9


def thread(folder, name, steps):
    repo = projects.create(folder / "repo", projects.CALC)
    with FakeModel() as model:
        model.cache = PromptCache()
        environ = repositories.environment(folder) | {
            "PULLWRIGHT_MODEL": name,
            "PULLWRIGHT_SELF_REVIEW": "off",
            "PULLWRIGHT_BUDGET_USD": "1000",
            "ANTHROPIC_BASE_URL": model.url,
            "GOOGLE_BASE_URL": model.url,
            "OPENAI_BASE_URL": f"{model.url}/v1",
            **{f"{each}_API_KEY": "scripted" for each in ("ANTHROPIC", "GOOGLE", "OPENAI")},
        }

        def pullwright(status, script, *arguments):
            model.play(*script)
            command = [Path(sys.executable).with_name("pullwright"), *arguments, "--json"]
            done = subprocess.run(command, cwd=repo, env=environ, capture_output=True, text=True, check=False)
            if model.script or (result := json.loads(done.stdout))["status"] != status:
                sys.exit(f"`{arguments[0]}` did not end as {status}:\n{done.stderr[-2000:]}")
            return result["thread"]

        looking = [shell(f"seq {each} {each + 200}") for each in range(steps)]
        name = pullwright("waiting", [shell("ls"), call("propose_plan", plan="Mend it.")], "run", "Fix add", "--plan")
        repair = [shell(projects.FIX), submit(), shell(projects.NEW_TEST), submit()]
        pullwright("verified", [*looking, *repair], "approve", name)
        for question in ("Why did it subtract?", "Is double right?"):
            pullwright("answered", [shell("cat calc.py"), say("See calc.py.")], "run", question, "--thread", name)
        return model.cache


def share(folder, options, name):
    cache = thread(folder, name, options.steps)
    misses = sum(each.cached_bytes < each.input_bytes / 2 for each in cache.uses)
    print(f"{name:<32} {cache.share:.1%} cached; {misses} of {len(cache.uses)} calls read under half from the cache")
    return cache.share >= LEAST_SHARE


def anthropic(folder, options):
    return share(folder, options, "anthropic:claude-sonnet-5-5")


def openai(folder, options):
    return share(folder, options, "openai:gpt-6.2-sol")


def google(folder, options):
    return share(folder, options, "google:gemini-3.1-pro-preview")


if __name__ == "__main__":
    sys.exit(measures.main(__doc__, (anthropic, openai, google), steps=100))
