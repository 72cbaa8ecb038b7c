"""Linear on loopback. Requests are validated and executed against its schema, and webhooks are checked against it."""

import hmac
import json
import threading
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

import graphql

from tests.fakes.server import Response, Server, Webhook

KEY, SECRET = "lin_api_" + "L1nearKey" * 4, "linear-webhook-secret"
SCHEMA = graphql.build_schema(Path(__file__).with_name("linear.graphql").read_text())
TEAMS = [
    {"id": "team-eng", "key": "ENG", "name": "Engineering", "visibility": "public"},
    {"id": "team-ops", "key": "OPS", "name": "Operations", "visibility": "private"},
]
PAGE = 3


def now():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def conforming(name, body):
    for key, value in body.items():
        kind = graphql.get_named_type(SCHEMA.type_map[name].fields[key].type)
        if graphql.is_specified_scalar_type(kind) and value is not None:
            assert all(kind.serialize(each) == each for each in (value if isinstance(value, list) else [value]))
    return body


def signed(payload):
    body = json.dumps(payload)
    return Webhook(
        "/webhooks/linear", {"linear-signature": hmac.new(SECRET.encode(), body.encode(), "sha256").hexdigest()}, body
    )


def _connection(nodes, after=None, **_):
    start = int(after or 0)
    return {
        "nodes": nodes[start : start + PAGE],
        "pageInfo": {"hasNextPage": start + PAGE < len(nodes), "endCursor": str(start + PAGE)},
    }


class FakeLinear(Server):
    """The methods that stand for people return the webhook that Linear would send."""

    def __init__(self):
        super().__init__()
        self.users = {
            name: {
                "id": name,
                "name": name.title(),
                "email": f"{name}@example.com",
                "guest": name == "guest",
                "active": True,
                "app": False,
            }
            for name in ("ada", "guest")
        }
        self.issues, self.comments, self.reactions, self.attachments = {}, {}, {}, {}
        self.members, self.uploads = set(), {}  # (user, team's id); by path
        self.hooks = [
            {"url": "https://agent.example.com/webhooks/linear", "enabled": True, "resourceTypes": ["Comment", "Issue"]}
        ]
        self.intercept = lambda request, proceed: proceed()
        self._lock = threading.RLock()

    def open_issue(self, title="add() subtracts", description="add(2, 3) gives -1.", team=0, project=None):
        issue_id, history, labels = str(uuid.uuid4()), [], []
        self.issues[issue_id] = {
            "id": issue_id,
            "identifier": f"{TEAMS[team]['key']}-{len(self.issues) + 1}",
            "title": title,
            "description": description,
            "createdAt": now(),
            "updatedAt": now(),
            "creator": self.users["ada"],
            "team": TEAMS[team],
            "project": project and {"id": f"project-{project}", "name": project},
            "labels": {"nodes": labels},
            "history": {"nodes": history},
            # The newest first, as Linear lists them.
            "comments": lambda _, **page: _connection(self._on(issue_id)[::-1], **page),
        }
        return issue_id

    def upload(self, content):
        """It opens only with the API's credential: linear.app/developers/file-storage-authentication."""
        self.uploads[path := f"/uploads/{uuid.uuid4()}"] = content
        return self.url + path

    def comment(self, issue, text, user="ada", parent=None):
        return self.webhook_for(self._comment(str(uuid.uuid4()), issue, text, user, parent))

    def webhook_for(self, comment):
        data = {key: comment[key] for key in ("id", "body", "createdAt")}
        data |= {f"{key}Id": comment[key] and comment[key]["id"] for key in ("issue", "user", "parent")}
        return self._webhook("Comment", "create", conforming("CommentWebhookPayload", data), data["userId"])

    def label(self, issue_id, name, user="ada"):
        issue, label = self.issues[issue_id], {"id": f"label-{name}", "name": name}
        labels, before = issue["labels"]["nodes"], [each["id"] for each in issue["labels"]["nodes"]]
        labels.append(conforming("IssueLabelChildWebhookPayload", label))
        issue["updatedAt"] = now()
        issue["history"]["nodes"].insert(0, {"createdAt": now(), "actorId": user, "addedLabelIds": [label["id"]]})
        data = {"id": issue_id, "updatedAt": issue["updatedAt"], "labels": labels, "labelIds": [*before, label["id"]]}
        return self._webhook(
            "Issue", "update", conforming("IssueWebhookPayload", data), user, updatedFrom={"labelIds": before}
        )

    def ours(self, issue):
        return [each["body"] for each in self._on(issue) if each.get("posted")]

    def answer(self, request):
        return self.intercept(request, lambda: self._answer(request))

    def _webhook(self, kind, action, data, user, **more):
        actor = conforming("UserActorWebhookPayload", {"id": user, "type": "user"})
        envelope = {"type": kind, "action": action, "data": data, "actor": actor, "createdAt": now(), **more}
        return signed(conforming("EntityWebhookPayload", envelope | {"webhookTimestamp": int(time.time() * 1000)}))

    def _on(self, issue):
        return [each for each in list(self.comments.values()) if each["issue"]["id"] == issue]

    def _comment(self, comment_id, issue, text, user, parent, **more):
        assert not parent or not self.comments[parent]["parent"], "replies nest one level deep"
        fields = {"issue": {"id": issue}, "user": self.users[user], "parent": parent and {"id": parent}}
        self.comments[comment_id] = {"id": comment_id, "body": text, "createdAt": now(), **fields, **more}
        return self.comments[comment_id]

    def _answer(self, request):
        if request.headers.get("authorization") != KEY:
            return Response({"errors": [{"message": "No", "extensions": {"code": "AUTHENTICATION_ERROR"}}]}, 401)
        if request.method == "GET":
            return Response(self.uploads[request.path]) if request.path in self.uploads else Response(status=404)
        root = {
            "users": self._users,
            "viewer": self.users["ada"] | {"organization": {"name": "Acme"}},
            "user": lambda _, id: self.users[id],
            "issue": lambda _, id: (
                {each["identifier"]: each for each in self.issues.values()}.get(id) or self.issues[id]
            ),
            "teams": lambda _, **page: _connection(TEAMS, **page),
            "webhooks": lambda _, **page: _connection(self.hooks, **page),
            "comments": self._comments_since,
            "issues": self._labelled_since,
            "commentCreate": self._create,
            "commentUpdate": lambda _, id, input: self.comments[id].update(input) or {"success": True},
            "reactionCreate": lambda _, input: self._insert(self.reactions, input, "Reaction"),
            "attachmentCreate": lambda _, input: (
                self.attachments.update({(input["issueId"], input["url"]): input}) or {"success": True}
            ),
        }
        with self._lock:
            result = graphql.graphql_sync(
                SCHEMA, request.json["query"], root, variable_values=request.json["variables"]
            )
        return Response(result.formatted)

    def _users(self, _, filter, **page):
        def teams_of(user):
            return lambda _, filter, **page: _connection(
                [each for each in TEAMS if each["id"] == filter["id"]["eq"] and (user, each["id"]) in self.members]
            )

        ids = [each["id"]["eq"] for each in filter["or"] if "id" in each]
        emails = [each["email"]["eqIgnoreCase"].lower() for each in filter["or"] if "email" in each]
        found = [each for each in self.users.values() if each["id"] in ids or each["email"] in emails]
        return _connection([each | {"teams": teams_of(each["id"])} for each in found], **page)

    def _comments_since(self, _, filter, **page):
        return _connection(
            [each for each in list(self.comments.values()) if each["createdAt"] >= filter["createdAt"]["gte"]][::-1],
            **page,
        )

    def _labelled_since(self, _, filter, **page):
        def matches(issue):
            names = {label["name"].lower() for label in issue["labels"]["nodes"]}
            return issue["updatedAt"] >= filter["updatedAt"]["gte"] and names & {
                each["name"]["eqIgnoreCase"] for each in filter["labels"]["or"]
            }

        return _connection([each for each in self.issues.values() if matches(each)], **page)

    def _create(self, _, input):
        self._insert(self.comments.copy(), input, "Comment")
        self._comment(input["id"], input["issueId"], input["body"], "ada", input.get("parentId"), posted=True)
        return {"success": True}

    def _insert(self, table, row, kind):
        assert uuid.UUID(row["id"]).version == 4
        if row["id"] in table:
            raise graphql.GraphQLError(f"conflict on insert of {kind}", extensions={"code": "INPUT_ERROR"})
        table[row["id"]] = row
        return {"success": True}
