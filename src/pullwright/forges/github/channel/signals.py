"""The deliveries that we act on unasked, and what an App must have to get them."""

from collections.abc import Iterable, Mapping
from typing import Any

from pullwright.core.text.plain import listing, printable
from pullwright.core.threads.channels import Place, Trigger, issue_place
from pullwright.forges.github.remote import STATUS_CONTEXT

CI_EVENTS = ("check_run", "push", "status", "workflow_run")
CI_PERMISSIONS = {"actions": "write", "checks": "read", "statuses": "write"}
_ACTIONS = {
    "check_run": ("completed",),
    "workflow_run": ("completed",),
    "status": (None,),
    "push": (None,),
    "pull_request": ("closed", "reopened", "synchronize"),
}
_TO_REVIEW = ("opened", "reopened", "ready_for_review", "synchronize", "closed")
_NEEDS = {
    "repairing CI": ("actions: read", "checks: read", "statuses: read", "check_run", "status", "workflow_run"),
    "running failed jobs again": ("actions: write",),
    "noticing a conflict when the base moves": ("push",),
}


def is_signal(event: str, action: str | None) -> bool:
    return action in _ACTIONS.get(event, ()) or (event == "pull_request" and action in _TO_REVIEW)


def in_delivery(event: str, payload: Mapping[str, Any]) -> list[Trigger]:
    found = [*review_signals(event, payload), *_ci_signals(event, payload)]
    # Without this event, a move is noticed at the repository's next delivery, or when it is next worked in.
    if event == "repository" and payload.get("action") in ("renamed", "transferred"):
        found.append(_of_the_repository(payload, "moved", {}))
    return [with_id(each, payload) for each in found]


def with_id(trigger: Trigger, payload: Mapping[str, Any]) -> Trigger:
    number = payload["repository"].get("id")
    return trigger.model_copy(update={"repository_id": int(number)}) if number else trigger


def review_signals(event: str, payload: Mapping[str, Any]) -> list[Trigger]:
    if event != "pull_request" or (action := payload.get("action")) not in _TO_REVIEW:
        return []
    pull, sender, repository = payload["pull_request"], payload["sender"], payload["repository"]["full_name"]
    if "head" not in pull or (pull.get("draft") and action != "closed"):
        return []
    number = int(pull["number"])
    place = issue_place("github", repository, number)
    details = {
        "closed": action == "closed",
        "base": pull["base"]["ref"],
        "user": {"id": sender.get("id", 0), "login": sender["login"]},
        "title": printable(pull.get("title") or ""),
        "body": printable(pull.get("body") or ""),
    }
    key = f"{place.key} review {action} {pull['head'].get('sha')} {pull.get('updated_at', '')}"
    return [Trigger(key=key, place=place, person=sender["login"].casefold(), text="", signal="review", details=details)]


def _ci_signals(event: str, payload: Mapping[str, Any]) -> list[Trigger]:
    """A signal says only where to look. What is so is then read from GitHub, so order and repeats do not matter."""
    if payload.get("action") not in _ACTIONS.get(event, ()):
        return []
    which: dict[str, Any]
    if event == "pull_request":
        which = {"number": int(payload["pull_request"]["number"])}
    elif event == "push":
        if payload.get("deleted") or not payload["ref"].startswith("refs/heads/"):
            return []
        which = {"base": printable(payload["ref"].removeprefix("refs/heads/"))}
    elif event == "status" and payload["context"] == STATUS_CONTEXT:
        return []
    else:
        which = {"head": printable(payload["sha"] if event == "status" else payload[event]["head_sha"])}
    return [_of_the_repository(payload, "ci", which)]


def _of_the_repository(payload: Mapping[str, Any], signal: str, details: dict[str, Any]) -> Trigger:
    repository = payload["repository"]["full_name"]
    place = Place(channel="github", key=f"github:{repository.casefold()}", address={"repository": repository})
    return Trigger(key=f"{place.key} {signal}", place=place, person="", text="", signal=signal, details=details)


def what_is_off(holders: Iterable[Any]) -> str:
    """For `doctor`, of an App and its installations. It works without any of this."""
    held = []
    for holder in holders:
        granted = (holder.get("permissions") or {}).items()
        rights = [f"{name}: {each}" for name, level in granted for each in (level, "read")]
        held.append({*rights, *(holder.get("events") or ())})
    lacking = {
        what: [need for need in needs if any(need not in each for each in held)] for what, needs in _NEEDS.items()
    }
    return "".join(
        f"; {what} is off until it has {listing([each if ':' in each else f'the event {each}' for each in needs], 6)}"
        for what, needs in lacking.items()
        if needs
    )
