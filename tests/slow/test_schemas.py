"""Checks what has no schema in Python against the vendors' packages for TypeScript."""

import json
import subprocess

import graphql
import pytest

from pullwright.forges.github.channel.channel import REACT
from pullwright.forges.github.remote import TO_READY
from pullwright.forges.github.reviews import RESOLVE, THREADS
from tests.conftest import require
from tests.fakes.slack import APP_TOKEN, BOT

pytestmark = pytest.mark.slow
PACKAGES = [
    "@slack/types@3.4.0",
    "@slack/web-api@8.8.0",
    "@octokit/graphql-schema@15",
    "typescript@5",
    "@types/node@20",
]
# The fake leaves out what nothing reads. What it has must be Slack's, with Slack's types.
PRELUDE = """
import type * as api from "@slack/web-api";
import type * as types from "@slack/types";
type Some<T> = T extends (infer E)[] ? Some<E>[] : T extends object ? { [K in keyof T]?: Some<T[K]> } : T;
"""


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    require("npm")
    folder = tmp_path_factory.mktemp("schemas")
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, *PACKAGES], check=True)
    return folder


def test_our_queries_fit_githubs_schema(packages):
    source = (packages / "node_modules/@octokit/graphql-schema/schema.graphql").read_text()
    schema = graphql.build_schema(source, assume_valid=True)
    rules = [*graphql.specified_rules, graphql.NoDeprecatedCustomRule]
    for query in (REACT, TO_READY, THREADS, RESOLVE):
        assert graphql.validate(schema, graphql.parse(query), rules) == []


def test_the_fake_slack_and_our_calls_fit_slacks_types(packages, service, slack, hosted, pullwright):
    first = slack.say("Look", files=[slack.upload("a.txt", "text/plain", b"a")])
    asked, direct = slack.say(f"{BOT} why?", first), slack.say("Why?", channel="DADA")
    service.start(PULLWRIGHT_DEFAULT_REPO="acme/calc").settle(slack.event(asked), slack.event(direct))
    pullwright("doctor", SLACK_APP_TOKEN=APP_TOKEN)

    def named(method):
        return "api." + "".join(word[0].upper() + word[1:] for word in method.split("."))

    def without_our_own(reply):
        """Our blocks come back as we sent them, and Slack's types for replies hold them in enums."""
        messages = [
            {k: v for k, v in each.items() if k not in ("blocks", "metadata")} for each in reply.get("messages", ())
        ]
        return reply | ({"messages": messages} if messages else {})

    values = [(f"Some<{named(method)}Response>", without_our_own(reply)) for method, reply in slack.replies]
    values += [(f"{named(each.path[5:])}Arguments", each.json) for each in slack.requests if each.body]
    values += [("Some<types.AppMentionEvent>", slack.envelope(asked)["event"])]
    values += [
        ("Some<types.GenericMessageEvent>", slack.envelope(each, "message")["event"]) for each in (first, direct)
    ]
    lines = [f"const value{index}: {kind} = {json.dumps(value)};" for index, (kind, value) in enumerate(values)]
    (packages / "check.ts").write_text("\n".join([PRELUDE, *lines]))
    command = ["node_modules/.bin/tsc", "--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "check.ts"]
    done = subprocess.run(command, cwd=packages, capture_output=True, text=True)
    assert (done.returncode, done.stdout, len({method for method, _ in slack.replies})) == (0, "", 10)
