"""Sends an evaluation to LangSmith: its tasks as a data set's examples, and its attempts as an experiment on them."""

import uuid
from datetime import UTC, datetime, timedelta

from langsmith import Client
from langsmith.utils import LangSmithAuthError, LangSmithError, LangSmithNotFoundError

from pullwright.core.errors import PullwrightError, UsageError
from pullwright.core.settings import Settings
from pullwright.core.settings.tool_servers import safe_address
from pullwright.core.text.secrets import Secrets
from pullwright.evals.results import Attempt, Results
from pullwright.network.causes import why


def check(settings: Settings) -> tuple[str, str]:
    """The address and the key."""
    if not settings.langsmith_api_key:
        raise UsageError("--langsmith needs a key. Set LANGSMITH_API_KEY.")
    try:
        return safe_address(settings.langsmith_endpoint_prod), settings.langsmith_api_key.get_secret_value()
    except ValueError as error:
        raise UsageError(f"LANGSMITH_ENDPOINT: {error}.") from None


def upload(settings: Settings, results: Results, dataset: str) -> str:
    """Returns the new experiment's name. Evaluations of the same tasks share their examples, and so compare there."""
    url, key = check(settings)
    client = Client(url, api_key=key, auto_batch_tracing=False, omit_traced_runtime_info=True, tracing_sampling_rate=1)
    try:
        return _upload(client, results, dataset, Secrets(settings.secret_values()))
    except LangSmithError as error:
        refused = isinstance(error, LangSmithAuthError)
        cause = "it refused the key; check LANGSMITH_API_KEY" if refused else why(error)
        raise PullwrightError(
            f"LangSmith did not take the results ({cause}). They are kept in {results.folder}: "
            "send them with `pullwright eval report --langsmith`."
        ) from None
    finally:
        client.close()


def _upload(client: Client, results: Results, name: str, secrets: Secrets) -> str:
    try:
        dataset = client.read_dataset(dataset_name=name)
    except LangSmithNotFoundError:
        dataset = client.create_dataset(name, description="Tasks of `pullwright eval`")
    known = {each.id for each in client.list_examples(dataset_id=dataset.id)}
    now, setup = datetime.now(UTC), results.setup
    title = f"{setup.label} {now:%Y-%m-%d %H:%M} {uuid.uuid4().hex[:4]}"
    settings = secrets.redact_all(setup.settings)  # The text of --config is among them.
    experiment = client.create_project(title, reference_dataset_id=dataset.id, metadata=settings)
    for attempt in results.attempts:
        if attempt.outcome == "unfinished":
            continue
        told = secrets.redact_all(attempt.model_dump(mode="json"))
        inputs = {"instance_id": told["instance_id"], "task": told["text"]}
        if (example := uuid.uuid5(dataset.id, attempt.of)) not in known:
            client.create_example(inputs, dataset_id=dataset.id, example_id=example)
        run, started = uuid.uuid4(), now - timedelta(seconds=attempt.seconds)
        client.create_run(
            attempt.instance_id,
            inputs,
            "chain",
            id=run,
            project_name=title,
            reference_example_id=example,
            start_time=started,
            end_time=now,
            outputs={field: told[field] for field in ("outcome", "why", "status", "patch", "findings", "usage")},
            error=told["why"] if attempt.outcome == "error" else None,
        )
        for key, score in _scores(attempt).items():
            if score is not None:
                client.create_feedback(run, key, score=score, session_id=experiment.id, start_time=started)
    client.update_project(experiment.id, end_time=now, metadata=settings)
    return title


def _scores(attempt: Attempt) -> dict[str, float | None]:
    if not attempt.graded:
        return {}
    findings, solved = attempt.findings, attempt.outcome == "solved"
    return {
        "solved": int(solved),
        "verified_wrong": int(not solved) if attempt.status == "verified" else None,
        "checked_wrong": int(not solved) if attempt.status == "checked" else None,
        "recall": attempt.caught / attempt.defects if attempt.defects else None,
        "precision": sum(each.expected for each in findings) / len(findings) if findings else None,
        "cost_usd": attempt.usage.cost_usd,
        "cost_estimated": 1 if attempt.usage.estimated else None,
    }
