"""Amazon Bedrock's front door for Claude: InvokeModelWithResponseStream, as botocore's service model describes it."""

import base64
import hashlib
import hmac
import json
import re
import struct
import zlib
from dataclasses import replace
from urllib.parse import quote, unquote

from tests.fakes.model import FakeModel
from tests.fakes.models import resold
from tests.fakes.server import Response

REGION, ACCESS_KEY, SECRET_KEY = "eu-west-1", "AKIA" + "FAKEBEDROCK23456", "fake-secret/" + "s" * 28
SESSION_TOKEN, API_KEY = "fake-session-token-0123456789", "fake-bedrock-key-0123456789"
APPLICATION_PROFILE = f"arn:aws:bedrock:{REGION}:111122223333:application-inference-profile/a1b2c3d4"
_SIGNED = re.compile(r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)")


def _error(status, kind, message):
    return Response({"message": message}, status, {"x-amzn-errortype": kind})


class FakeBedrock(FakeModel):
    temporary = False  # whether the access key needs its session token

    @property
    def variables(self):
        return {"AWS_REGION": REGION, "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.url}

    def answer(self, request):
        if not self._is_authentic(request):
            return _error(403, "UnrecognizedClientException", "The security token included in the request is invalid.")
        if not (route := re.fullmatch(r"/model/([^/]+)/invoke-with-response-stream", request.path)):
            return _error(404, "UnknownOperationException", "No such operation.")
        model = "eu.anthropic.claude-sonnet-5-5" if unquote(route[1]) == APPLICATION_PROFILE else unquote(route[1])
        if not (claude := re.search(r"anthropic\.(claude-.+?)(-v\d:\d)?$", model)):
            return _error(400, "ValidationException", "The provided model identifier is invalid.")
        body = request.json
        problem = resold.fault(body, "bedrock-2023-05-31")
        if problem := problem or ("stream" in body and "stream: Extra inputs are not permitted"):  # The path says so.
            self.refused.append(_error(400, "ValidationException", problem))
            return self.refused[-1]
        response = super().answer(resold.as_direct(body, claude[1], ",".join(body.get("anthropic_beta", ()))))
        if response.status != 200:
            return replace(response, body={"message": response.body["error"]["message"]})
        frames = b"".join(_frame(each) for each in resold.events_in(response) if each["type"] != "ping")
        pings = _frame({"type": "ping"}) if response.keep_alive else b""
        headers = {"content-type": "application/vnd.amazon.eventstream"}
        return replace(response, body=frames, headers=headers, keep_alive=pings)

    def _is_authentic(self, request):
        """docs.aws.amazon.com/IAM/latest/UserGuide/reference_sigv-create-signed-request.html"""
        given = request.headers.get("authorization", "")
        if not (signed := _SIGNED.fullmatch(given)):
            return given == f"Bearer {API_KEY}"
        key, scope, names, signature = signed.groups()
        time = request.headers["x-amz-date"]
        if key != ACCESS_KEY or scope != f"{time[:8]}/{REGION}/bedrock/aws4_request" or "host" not in names.split(";"):
            return False
        if request.headers.get("x-amz-security-token") != (SESSION_TOKEN if self.temporary else None):
            return False
        headers = "".join(f"{name}:{' '.join(request.headers[name].split())}\n" for name in names.split(";"))
        query = request.target.partition("?")[2]
        canonical = "\n".join(["POST", quote(request.path, safe="/~"), query, headers, names, _sha(request.body)])
        secret = f"AWS4{SECRET_KEY}".encode()
        for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{time}\n{scope}\n{_sha(canonical.encode())}"):
            secret = hmac.digest(secret, part.encode(), "sha256")
        return secret.hex() == signature


def _sha(data):
    return hashlib.sha256(data).hexdigest()


def _frame(event):
    """smithy.io/2.0/aws/amazon-eventstream.html"""
    named = {b":event-type": b"chunk", b":content-type": b"application/json", b":message-type": b"event"}
    headers = b"".join(bytes([len(name)]) + name + struct.pack(">BH", 7, len(v)) + v for name, v in named.items())
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))
