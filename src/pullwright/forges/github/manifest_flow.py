"""Creates a GitHub App from a manifest. The person's browser carries it to GitHub, and a code back to us."""

import html
import json
import queue
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

import httpx

from pullwright.core.errors import ForgeError
from pullwright.forges.github.api import GitHubApi
from pullwright.forges.github.channel.channel import PERMISSIONS
from pullwright.forges.github.channel.events import EVENTS
from pullwright.forges.github.channel.signals import CI_EVENTS, CI_PERMISSIONS
from pullwright.forges.login import CALLBACK
from pullwright.network.causes import why

LOCAL = "http://127.0.0.1:8000"  # where `serve` listens by default
WAIT_SECONDS = 3600  # as long as GitHub honours the code
# To push an approved change to CI, and to learn the organizations and verified addresses of people who sign in.
_ALSO = {"workflows": "write", "members": "read", "emails": "read"}
_PAGE = """<!doctype html><meta charset="utf-8"><title>Pullwright</title>
<form method="post" action="{action}"><input type="hidden" name="manifest" value="{manifest}">
<button>Create the App on GitHub</button></form>"""


def create_app(api: GitHubApi, name: str, public_url: str | None, org: str | None) -> Any:
    """Returns GitHub's description of the App, with its key and its webhook secret."""
    state, codes = secrets.token_urlsafe(24), queue.Queue[str]()

    def code_in(address: str) -> str | None:
        query = parse_qs(urlsplit(address.strip()).query)
        return query["code"][0] if query.get("state") == [state] and "code" in query else None

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            code = code_in(self.path)
            text = "Done. Go back to the terminal." if code else page if self.path == f"/{state}" else None
            self.send_response(200 if text else 404)
            self.send_header("content-type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write((text or "This is not the address that `pullwright setup` printed.").encode())
            if code:
                codes.put(code)

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        here = f"http://127.0.0.1:{server.server_port}"
        manifest = {
            "name": name,
            "url": public_url or api.server_url,
            "redirect_url": f"{here}/created",
            "public": False,
            "default_permissions": PERMISSIONS | CI_PERMISSIONS | _ALSO,
            "callback_urls": [(public_url or LOCAL) + CALLBACK],
        }
        if public_url:
            manifest["hook_attributes"] = {"url": f"{public_url}/webhooks/github"}
            manifest["default_events"] = [*EVENTS, *CI_EVENTS]
        owner = f"/organizations/{quote(org, safe='')}" if org else ""
        action = f"{api.server_url}{owner}/settings/apps/new?state={state}"
        page = _PAGE.format(action=html.escape(action), manifest=html.escape(json.dumps(manifest)))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(f"Open {here}/{state} and confirm on GitHub.")
        tunnel = f"ssh -L {server.server_port}:127.0.0.1:{server.server_port} THIS_HOST"
        print(f"If your browser is on another machine, first run there: {tunnel}", flush=True)
        try:
            code = codes.get(timeout=WAIT_SECONDS)
        except queue.Empty:
            raise ForgeError("GitHub did not send the browser back within an hour. Run this again.") from None
        finally:
            server.shutdown()
    try:
        response = httpx.post(f"{api.api_url}/app-manifests/{quote(code, safe='')}/conversions", timeout=30)
        return response.raise_for_status().json()
    except (httpx.HTTPError, ValueError) as error:
        raise ForgeError(
            f"GitHub did not hand over the App's key ({why(error)}). "
            "Delete the App in GitHub's settings if it exists, and run this again."
        ) from None
