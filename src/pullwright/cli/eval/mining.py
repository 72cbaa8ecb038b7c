"""`pullwright eval mine`."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pullwright.channels.hidden import shown
from pullwright.channels.registry import CHANNELS
from pullwright.cli.eval.lab import open_lab, say, stop_on_signals
from pullwright.cli.terminal.reading import read_config
from pullwright.core.errors import ChannelError, ForgeError, PullwrightError, UsageError
from pullwright.core.settings import Settings
from pullwright.core.text.plain import clip, count, one_line
from pullwright.core.threads.thread import Repository
from pullwright.evals.batch import side_by_side
from pullwright.evals.issues import LONGEST_TEXT, Issues
from pullwright.evals.mining import Commit, history, mine, named_test
from pullwright.evals.results import write_whole
from pullwright.evals.source import Sources
from pullwright.evals.tasks import Task
from pullwright.forges.registry import Forges
from pullwright.workflows.review.style import known_as


@dataclass(frozen=True)
class Search:
    repo: str
    base: str | None
    out: Path
    limit: int
    commits: int
    config: Path | None
    jobs: int


async def mine_history(settings: Settings, environ: Mapping[str, str], search: Search, *, as_json: bool) -> int:
    config, found, passed_over = read_config(search.config), dict[str, Task](), dict[str, str]()
    if search.out.exists():
        raise UsageError(f"{search.out} exists already. Remove it, or give another --out.")
    write_whole(search.out, "")  # Better to learn now that it cannot be written.
    search.out.unlink()
    async with open_lab(settings, environ, is_offline=False) as lab:
        services = lab.online
        source = await Sources(services).of(search.repo)
        commits = await history(source, (await source.mirror.fetch_base(search.base))[1], search.commits)
        linked = await _issue_reader(services.forges, source.repository)

        def tasks() -> list[Task]:
            return [found[each.id] for each in commits if each.id in found][: search.limit]

        async def examine(commit: Commit) -> None:
            if len(found) >= search.limit:
                return
            subject = one_line(commit.message.partition("\n")[0], 50)
            try:
                task = found[commit.id] = await mine(source, commit, config, linked)
            except PullwrightError as error:
                passed_over[commit.id] = services.secrets.redact(str(error))
                say(f"{commit.id[:10]} {subject}: passed over. {passed_over[commit.id]}")
            else:
                write_whole(search.out, "".join(each.line() for each in tasks()))
                say(f"{commit.id[:10]} {subject}: kept, with {count(len(task.fail_to_pass), 'test')} that it mends.")
                if named := named_test(task):
                    say(f"Warning: read {task.instance_id}. Its text names a hidden test, {named}.")

        await side_by_side(commits, search.jobs, examine, stop := stop_on_signals())
    if as_json:
        reasons = [{"commit": each.id, "why": passed_over[each.id]} for each in commits if each.id in passed_over]
        print(json.dumps({"tasks": [each.instance_id for each in tasks()], "passed_over": reasons}))
    else:
        seen = count(len(found) + len(passed_over), "commit")
        print(f"{count(len(tasks()), 'task')} from {seen}{f', in {search.out}' * bool(found)}.")
        kinds = Counter(each.partition(":")[0].partition(". ")[0] for each in passed_over.values())
        for reason, number in kinds.most_common():
            print(f"{number:>6} passed over: {one_line(reason).removesuffix('.')}.")
    return 0 if found and not stop.is_set() else 1


async def _issue_reader(forges: Forges, repository: Repository) -> Callable[[str], Awaitable[str | None]]:
    """From a commit's message to the text of the issue or the ticket that it names."""
    hosted = await known_as(forges, repository)
    issues = Issues(forges.nearest(hosted), hosted, shown)
    trackers = [each for each in CHANNELS.values() if each.has_credentials(forges.settings)]
    if not hosted.is_on_a_forge and not trackers:
        say("Each task's text is its commit's message. Linked issues need a key for a forge or a tracker.")

    async def linked(message: str) -> str | None:
        try:
            text = await issues.linked(message)
            for tracker in trackers:
                text = text or await tracker.ticket_named_in(forges.settings, message)
            return text and clip(text, LONGEST_TEXT)
        except (ForgeError, ChannelError) as error:
            say(f"Warning: a linked issue cannot be read, so the commit's message is used. {error}")
            return None

    return linked
