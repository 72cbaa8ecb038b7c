"""Vertex AI's front door for Claude and Gemini, and Google's token endpoint for a service account."""

import functools
import json
import re
from dataclasses import replace
from urllib.parse import parse_qs, unquote

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fakes.model import FakeModel
from tests.fakes.models import resold
from tests.fakes.server import Response

PROJECT, TOKEN = "acme-project", "ya29." + "fake-T0ken" * 8
ACCOUNT = f"pullwright@{PROJECT}.iam.gserviceaccount.com"
_ROUTE = re.compile(r"/(v1|v1beta1)/projects/([^/]+)/locations/([^/]+)/publishers/(\w+)/models/([^/:]+):(\w+)")


@functools.cache
def _key():
    return rsa.generate_private_key(65537, 2048)


def _error(code, status, message):
    return Response({"error": {"code": code, "status": status, "message": message}}, code)


class FakeVertex(FakeModel):
    location = "global"
    revoked = False
    tokens_given = 0

    def write_account(self, file):
        pem = _key().private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        account = {"type": "service_account", "project_id": PROJECT, "client_email": ACCOUNT}
        file.write_text(json.dumps(account | {"private_key": pem.decode(), "token_uri": f"{self.url}/token"}))
        return str(file)

    def answer(self, request):
        if request.path == "/token":
            self.requests.remove(request)
            return self._token(parse_qs(request.body.decode()))
        # cloud.google.com/vertex-ai/generative-ai/docs/model-reference/api-errors
        if request.headers.get("authorization") != f"Bearer {TOKEN}" or "x-goog-api-key" in request.headers:
            return _error(401, "UNAUTHENTICATED", "Request had invalid authentication credentials.")
        if not (route := _ROUTE.fullmatch(unquote(request.path))) or route[3] != self.location:
            return _error(404, "NOT_FOUND", "Publisher Model was not found or your project does not have access to it.")
        _, project, _, publisher, model, method = route.groups()
        if project != PROJECT:
            return _error(403, "PERMISSION_DENIED", f"Permission denied on resource project {project}.")
        if (publisher, method) == ("anthropic", "streamRawPredict"):
            return self._claude(request, model)
        if publisher == "google" and method in ("generateContent", "streamGenerateContent"):
            return super().answer(request)
        return _error(404, "NOT_FOUND", "No such method.")

    def _token(self, form):
        """developers.google.com/identity/protocols/oauth2/service-account#httprest"""
        assert form["grant_type"] == ["urn:ietf:params:oauth:grant-type:jwt-bearer"]
        audience = "https://oauth2.googleapis.com/token"
        claims = jwt.decode(form["assertion"][0], _key().public_key(), ["RS256"], audience=audience, issuer=ACCOUNT)
        if self.revoked or "https://www.googleapis.com/auth/cloud-platform" not in claims["scope"].split():
            return Response({"error": "invalid_grant", "error_description": "upstream-detail"}, 400)
        self.tokens_given += 1
        return Response({"access_token": TOKEN, "token_type": "Bearer", "expires_in": 3599})

    def _claude(self, request, model):
        if problem := resold.fault(request.json, "vertex-2023-10-16"):
            self.refused.append(_error(400, "INVALID_ARGUMENT", problem))
            return self.refused[-1]
        direct = resold.as_direct(request.json, model.replace("@", "-"), request.headers.get("anthropic-beta"))
        if (response := super().answer(direct)).status != 200:
            return response
        events = resold.events_in(response)
        return replace(response, body="".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events))
