"""The commands and their options. Each imports its work when it is called, so that `--help` answers at once."""

import asyncio
import atexit
import contextlib
import gc
import logging
import os
import sys
import threading
from collections.abc import Coroutine, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pullwright.cli.data.options import data_commands
from pullwright.cli.eval.options import eval_commands
from pullwright.cli.options import EnvFile, Json
from pullwright.cli.schedule.options import schedule_commands
from pullwright.core.errors import PullwrightError, UsageError

if TYPE_CHECKING:
    from pullwright.core.settings import Settings

START_SECONDS = 5

app = typer.Typer(
    help="A coding agent whose pull requests carry evidence.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ThreadId = Annotated[str, typer.Argument(metavar="THREAD", help="The thread's id, as `threads` lists it.")]


@app.callback(invoke_without_command=True)
def options(
    context: typer.Context,
    env_file: EnvFile = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    context.obj = env_file
    if version:
        from importlib.metadata import version as installed

        print(f"pullwright {installed('pullwright')}")
        raise typer.Exit


@app.command()
def run(
    context: typer.Context,
    task: Annotated[str, typer.Argument(metavar="TASK", help="What to do, in your words. `-` reads standard input.")],
    repo: Annotated[str | None, typer.Option(help="A folder, owner/name or a git URL. Default: this folder.")] = None,
    base: Annotated[str | None, typer.Option(metavar="BRANCH", help="Default: the current or default branch.")] = None,
    model: Annotated[
        str | None, typer.Option(metavar="PROVIDER:MODEL", help="Default: by the key that is set.")
    ] = None,
    thread: Annotated[str | None, typer.Option(metavar="ID", help="Continue this thread, on its branch.")] = None,
    plan: Annotated[
        bool | None, typer.Option("--plan/--no-plan", help="Propose a plan, and wait for approval.")
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Use this in place of .pullwright.toml.")] = None,
    json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """Do a task, check the result, and publish it as a branch or a pull request."""
    context.with_resource(_without_collecting(START_SECONDS))
    settings = _settings(context, env_file)
    from pullwright.cli.run.running import Order, run_task

    order = Order(task=task, repo=repo, base=base, model=model, thread=thread, config=config, plan=plan)
    _finish(run_task(settings, os.environ, order, as_json=json))


@app.command()
def verify(
    context: typer.Context,
    target: Annotated[
        str | None,
        typer.Argument(
            metavar="[REVISION|BRANCH|PR]",
            help="A commit, A..B, a branch, or a pull request (URL, owner/name#N or N). Default: uncommitted work.",
        ),
    ] = None,
    repo: Annotated[str | None, typer.Option(help="A folder, owner/name or a git URL. Default: this folder.")] = None,
    base: Annotated[
        str | None, typer.Option(metavar="BRANCH", help="Compare with the point where the change left this.")
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Use this in place of .pullwright.toml.")] = None,
    history: Annotated[
        int | None, typer.Option(metavar="N", help="Verify the last N commits that changed both code and tests.")
    ] = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also append the report to this file, as Markdown.")
    ] = None,
    json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """Run the gates on a change, whoever wrote it. Needs no model and no key, and changes nothing."""
    settings = _settings(context, env_file)
    from pullwright.cli.verify.command import Options, verify

    _finish(verify(settings, os.environ, Options(target, repo, base, config, history, as_json=json, markdown=markdown)))


@app.command()
def approve(
    context: typer.Context,
    thread: ThreadId,
    edit: Annotated[bool, typer.Option("--edit", help="Edit the plan in $EDITOR first.")] = False,
    but: Annotated[str, typer.Option(metavar="TEXT", help="Changes that outweigh the plan.")] = "",
    plan: Annotated[int | None, typer.Option(metavar="NUMBER", help="Only if this is the plan that waits.")] = None,
    commit: Annotated[str | None, typer.Option(metavar="HASH", help="Only this commit's changed expectations.")] = None,
    json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """Go on with the plan, the push or the spending that a thread waits with, or accept its changed expectations."""
    from pullwright.cli.run.running import approve_thread

    settings = _settings(context, env_file)
    _finish(
        approve_thread(settings, os.environ, thread, edit=edit, changes=but, number=plan, commit=commit, as_json=json)
    )


@app.command()
def hosts(
    context: typer.Context,
    repo: Annotated[str | None, typer.Option(help="A folder, owner/name or a git URL. Default: this folder.")] = None,
    allow: Annotated[list[str] | None, typer.Option(metavar="HOST", help="Let its threads reach this.")] = None,
    disallow: Annotated[list[str] | None, typer.Option(metavar="HOST", help="Withdraw this.")] = None,
    json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """List, add or withdraw the hosts that are allowed for a repository."""
    settings = _settings(context, env_file)
    from pullwright.cli.run.hosts import hosts

    _finish(hosts(settings, os.environ, repo, allow=allow or (), disallow=disallow or (), as_json=json))


@app.command()
def review(
    context: typer.Context,
    target: Annotated[
        str | None, typer.Argument(help="A pull request (URL, owner/name#N or N) or a branch. Default: this branch.")
    ] = None,
    repo: Annotated[str | None, typer.Option(help="A folder, owner/name or a git URL. Default: this folder.")] = None,
    base: Annotated[str | None, typer.Option(metavar="BRANCH", help="What a branch is compared with.")] = None,
    model: Annotated[str | None, typer.Option(metavar="PROVIDER:MODEL", help="Unless a review model is set.")] = None,
    post: Annotated[bool, typer.Option("--post", help="Post the review on the pull request.")] = False,
    json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """Review a pull request or a branch, and try to reproduce each finding."""
    settings = _settings(context, env_file)
    from pullwright.cli.review.command import review

    _finish(review(settings, os.environ, target, repo=repo, base=base, model=model, post=post, as_json=json))


@app.command()
def review_style(
    context: typer.Context,
    repo: Annotated[str | None, typer.Option(help="A folder, owner/name or a git URL. Default: this folder.")] = None,
    draft: Annotated[bool, typer.Option("--draft", help="Print a draft made from its past reviews.")] = False,
    file: Annotated[Path | None, typer.Option("--set", metavar="FILE", help="Store this as its style.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove the stored style.")] = False,
    env_file: EnvFile = None,
) -> None:
    """Print, draft or store how a repository wants to be reviewed."""
    settings = _settings(context, env_file)
    from pullwright.cli.review.command import review_style

    _finish(review_style(settings, os.environ, repo, draft=draft, file=file, clear=clear))


@app.command()
def threads(
    context: typer.Context,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many to list.")] = 30,
    json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """List the threads, the latest first."""
    from pullwright.cli.run.history import list_threads

    _finish(list_threads(_settings(context, env_file), os.environ, limit, as_json=json))


@app.command()
def show(
    context: typer.Context,
    thread: ThreadId,
    diff: Annotated[bool, typer.Option("--diff", help="Print the thread's change, published or not.")] = False,
    screenshots: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Save its screenshots there.")] = None,
    json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """Show a thread's history and evidence."""
    from pullwright.cli.run.history import show_thread

    _finish(
        show_thread(_settings(context, env_file), os.environ, thread, diff=diff, screenshots=screenshots, as_json=json)
    )


@app.command()
def cancel(context: typer.Context, thread: ThreadId, env_file: EnvFile = None) -> None:
    """Stop a thread's run, or reject what it is waiting with. Its work is kept."""
    from pullwright.cli.run.history import cancel_run

    _finish(cancel_run(_settings(context, env_file), os.environ, thread))


@app.command()
def serve(
    context: typer.Context,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Leave the runs to `pullwright worker`.")] = False,
    env_file: EnvFile = None,
) -> None:
    """Take work from GitHub, Slack, Linear and the API."""
    settings = _settings(context, env_file)
    from pullwright.cli.serve.serving import serve

    _finish(serve(settings, os.environ, host, port, works=not no_worker))


@app.command()
def worker(
    context: typer.Context,
    host: Annotated[str, typer.Option(help="The address for --port.")] = "127.0.0.1",
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Serve /health, /ready and /metrics.")] = None,
    env_file: EnvFile = None,
) -> None:
    """Execute the runs that `serve` has taken in. Any number can share one database."""
    settings = _settings(context, env_file)
    from pullwright.cli.serve.serving import work

    _finish(work(settings, os.environ, host, port))


@app.command()
def login(
    context: typer.Context,
    port: Annotated[
        int, typer.Option(min=1, max=65535, help="The service's, unless DASHBOARD_BASE_URL is set.")
    ] = 8000,
    env_file: EnvFile = None,
) -> None:
    """Print a one-time link that signs you in to the dashboard as the operator."""
    settings = _settings(context, env_file)
    from pullwright.cli.serve.login import print_login_link

    _finish(print_login_link(settings, os.environ, port))


@app.command()
def setup(
    context: typer.Context,
    parts: Annotated[
        list[str] | None,
        typer.Argument(metavar="[model|github|slack|linear|api|datadog|langsmith]...", help="Default: the first five."),
    ] = None,
    url: Annotated[str | None, typer.Option(help="The service's public address, for webhooks.")] = None,
    org: Annotated[str | None, typer.Option(help="The GitHub organization to own the App. Default: ask.")] = None,
    name: Annotated[str, typer.Option(help="The apps' name. On GitHub it must be unique.")] = "Pullwright",
    remove: Annotated[bool, typer.Option("--remove", help="Forget the stored keys of datadog or langsmith.")] = False,
    env_file: EnvFile = None,
) -> None:
    """Connect a model, GitHub, Slack and Linear, and save their credentials."""
    from pullwright.cli.setup.command import Setup

    if (given := env_file or context.obj) and given.parent.is_dir() and not given.exists():
        given.touch(mode=0o600)  # The other commands refuse a file that is missing.
    settings = _settings(context, env_file)
    guide = Setup(settings, given or settings.home / ".env", url, org, name)
    (guide.remove if remove else guide.run)(parts or [])


@app.command()
def doctor(
    context: typer.Context,
    repo: Annotated[str | None, typer.Option(help="Try this repository's set-up and checks instead.")] = None,
    base: Annotated[str | None, typer.Option(metavar="BRANCH", help="With --repo.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Use this in place of .pullwright.toml.")] = None,
    agent: Annotated[
        bool, typer.Option("--agent", help="With --repo: if nothing detected works, have a model work it out.")
    ] = False,
    env_file: EnvFile = None,
) -> None:
    """Check git, the sandbox, each model and each connection, or else a repository."""
    settings = _settings(context, env_file)
    if repo is not None or base or config or agent:
        from pullwright.cli.doctor.repository import examine_repository

        _finish(examine_repository(settings, os.environ, "." if repo is None else repo, base, config, agent=agent))
    from pullwright.cli.doctor.command import examine

    _finish(examine(settings, os.environ, env_file or context.obj or settings.home / ".env"))


@app.command()
def demo(
    context: typer.Context,
    web: Annotated[bool, typer.Option("--web", help="Show it in the dashboard.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="With --web. Default: any free one.")] = 0,
    json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """Replay a recorded model on a small project, with the real sandbox and gates. Needs no key."""
    if (web and json) or (port and not web):
        raise UsageError("--port goes with --web, and --json without it. Leave one out.")
    if web:
        from pullwright.cli.serve.demo_web import serve_demo

        _finish(serve_demo(_settings(context, env_file), os.environ, port))
    from pullwright.cli.run.running import run_demo

    _finish(run_demo(_settings(context, env_file), os.environ, as_json=json))


def _settings(context: typer.Context, env_file: Path | None) -> "Settings":
    from pullwright.cli.configuration import load_settings
    from pullwright.cli.network import on_the_network

    return context.with_resource(on_the_network(load_settings(os.environ, env_file or context.obj)))


@contextlib.contextmanager
def _without_collecting(seconds: float) -> Iterator[None]:
    """Imports make hardly any garbage, and looking for it would take a tenth of their time."""
    gc.disable()
    (timer := threading.Timer(seconds, gc.enable)).start()
    try:
        yield
    finally:
        timer.cancel()
        gc.enable()


def _finish(command: Coroutine[Any, Any, int]) -> None:
    try:
        code = asyncio.run(command)
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        code = 1
    raise typer.Exit(code)


app.add_typer(schedule_commands(_settings, _finish), name="schedule")
app.add_typer(eval_commands(_settings, _finish), name="eval")
app.add_typer(data_commands(_settings, _finish), name="data")


def main() -> None:
    gc.set_threshold(50_000, 20, 100)  # At the default, a quarter of the start-up goes to collecting during imports.
    atexit.register(gc.freeze)  # Python would spend a quarter of a second on a last collection.
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="pullwright")
    except PullwrightError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except Exception as error:
        if logging.root.handlers:  # Otherwise the traceback would go to the terminal.
            logging.exception("The command failed")
        cause = str(error) if isinstance(error, OSError) else type(error).__name__
        print(f"Error: unexpected failure ({cause}). See pullwright.log in PULLWRIGHT_HOME.", file=sys.stderr)
        sys.exit(1)
