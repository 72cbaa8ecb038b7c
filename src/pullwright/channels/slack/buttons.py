"""The buttons under a plan or changed expectations. Pressing one makes the trigger that typing the same would."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from pullwright.channels.slack.context import message_key, place_of
from pullwright.channels.slack.text import message
from pullwright.core.text.plain import printable
from pullwright.core.threads.channels import Trigger

_BUTTONS = (("approve", "Approve", "primary"), ("revise", "Ask for changes", None), ("reject", "Reject", "danger"))
_NO_CHANGES_NAMED = "ask me what to change."
_ACCEPT = "accept_expectations"


def choices(mark: str, plan: int) -> dict[str, Any]:
    field = {"type": "plain_text_input", "action_id": "changes", "multiline": True}
    buttons = [
        {"type": "button", "action_id": f"plan_{action}", "text": _words(label), "value": str(plan)}
        | ({"style": style} if style else {})
        for action, label, style in _BUTTONS
    ]
    blocks: list[dict[str, Any]] = [
        {"type": "input", "block_id": f"{mark}-0", "optional": True, "label": _words("Changes"), "element": field},
        {"type": "actions", "block_id": f"{mark}-1", "elements": buttons},
    ]
    return message(mark, f"Decide on plan {plan}.", blocks)


def acceptance(mark: str, commit: str) -> dict[str, Any]:
    label = _words("Accept")
    button = {"type": "button", "action_id": _ACCEPT, "text": label, "value": commit, "style": "primary"}
    blocks = [{"type": "actions", "block_id": f"{mark}-0", "elements": [button]}]
    return message(mark, f"Decide on commit {commit[:10]}.", blocks)


def pressed(payload: Mapping[str, Any]) -> Trigger | None:
    action: Any = next(iter(payload.get("actions") or ()), {})
    if (verb := action.get("action_id", "").removeprefix("plan_")) not in (_ACCEPT, *(each[0] for each in _BUTTONS)):
        return None
    message, container, user = payload.get("message") or {}, payload.get("container") or {}, payload["user"]
    channel = (payload.get("channel") or {}).get("id") or container["channel_id"]
    ts = message.get("ts") or container["message_ts"]
    thread = message.get("thread_ts") or container.get("thread_ts") or ts
    text = f"approve commit {action['value']}" if verb == _ACCEPT else _on_a_plan(verb, int(action["value"]), payload)
    at = action.get("action_ts") or ts
    return Trigger(
        key=f"{message_key(channel, ts)} {verb} {user['id']} {at}",
        place=place_of(channel, thread, ts),
        person=user["id"],
        text=text,
        said_at=datetime.fromtimestamp(float(at), UTC),
        direct=True,
        details={"team": user.get("team_id"), "files": [], "shared": ""},
    )


def _on_a_plan(verb: str, plan: int, payload: Mapping[str, Any]) -> str:
    fields = ((payload.get("state") or {}).get("values") or {}).values()
    typed = printable("".join((each.get("changes") or {}).get("value") or "" for each in fields)).strip()
    typed = typed.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")  # as in a message
    typed = typed or (_NO_CHANGES_NAMED if verb == "revise" else "")
    return f"{verb} plan {plan}{typed and ': '}{typed}"


def _words(text: str) -> dict[str, str]:
    return {"type": "plain_text", "text": text}
