"""Azure OpenAI's front door, and Microsoft Entra's token endpoint for a service principal."""

import ipaddress
import json
import ssl
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.fakes.model import FakeModel
from tests.fakes.server import Request, Response, Server

API_KEY, TOKEN = "fake-azure-key-0123456789", "fake-entra-token-0123456789"
TENANT, CLIENT, SECRET = "acme-tenant", "acme-client", "fake-client-secret-0123456789"
DEPLOYMENTS = {"production": "gpt-6.2-sol", "gpt-6.2-sol": "gpt-6.2-sol"}


def _error(status, code, message):
    return Response({"error": {"code": code, "message": message}}, status)


class FakeAzure(FakeModel):
    def answer(self, request):
        # learn.microsoft.com/azure/ai-foundry/openai/api-version-lifecycle: v1 takes a key in either header.
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if request.headers.get("api-key") != API_KEY and bearer not in (API_KEY, TOKEN):
            return _error(401, "401", "Access denied due to invalid subscription key or wrong API endpoint.")
        if request.target != "/openai/v1/responses":
            return _error(404, "404", "Resource not found")
        if not (model := DEPLOYMENTS.get(deployment := request.json["model"])):
            return _error(404, "DeploymentNotFound", "The API deployment for this resource does not exist.")
        body = json.dumps(request.json | {"model": model}).encode()
        if (response := super().answer(Request("POST", request.target, request.headers, body))).status != 200:
            return response
        # The reply names the deployment (learn.microsoft.com/answers/a/12486506), and a header the model.
        text = response.body if isinstance(response.body, str) else json.dumps(response.body)
        headers = {"content-type": "application/json", **response.headers, "x-ms-served-model": model}
        return replace(response, body=text.replace(f'"{model}"', f'"{deployment}"'), headers=headers)


class FakeEntra(Server):
    """learn.microsoft.com/entra/identity-platform/v2-oauth2-client-creds-grant-flow. Its clients insist on HTTPS."""

    def __init__(self, folder):
        super().__init__()
        self.certificate = _self_signed(folder / "entra.pem")
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.certificate)
        self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.url = self.url.replace("http:", "https:")
        self.tokens_given = 0

    @property
    def variables(self):
        principal = {"AZURE_TENANT_ID": TENANT, "AZURE_CLIENT_ID": CLIENT, "AZURE_CLIENT_SECRET": SECRET}
        return principal | {"AZURE_AUTHORITY_HOST": self.url}

    def answer(self, request):
        tenant = f"{self.url}/{TENANT}"
        if request.path == f"/{TENANT}/v2.0/.well-known/openid-configuration":
            ends = {"authorization_endpoint": "oauth2/v2.0/authorize", "token_endpoint": "oauth2/v2.0/token"}
            return Response({"issuer": f"{tenant}/v2.0"} | {name: f"{tenant}/{path}" for name, path in ends.items()})
        form = {name: value for name, (value,) in parse_qs(request.body.decode()).items()}
        wanted = {"grant_type": "client_credentials", "client_id": CLIENT, "client_secret": SECRET}
        wanted["scope"] = "https://cognitiveservices.azure.com/.default"
        if request.path != f"/{TENANT}/oauth2/v2.0/token" or not wanted.items() <= form.items():
            return Response({"error": "invalid_client", "error_description": "AADSTS7000215: upstream-detail"}, 401)
        self.tokens_given += 1
        return Response({"token_type": "Bearer", "expires_in": 3599, "access_token": TOKEN})


def _self_signed(file):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Entra")])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(private + certificate.public_bytes(pem))
    return str(file)
