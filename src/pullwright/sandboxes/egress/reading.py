"""Passes on a request to a host that may only be read, and notes where its answer leads."""

import asyncio
import contextlib
import functools
import html
import re

import h11
import httpx

from pullwright.sandboxes.egress.connections import Client, decoded, relay
from pullwright.sandboxes.egress.go_modules import CACHED_ONLY, asked_host
from pullwright.sandboxes.egress.places import led_to
from pullwright.sandboxes.egress.reach import Reach

LARGEST_INDEX = 16 << 20  # of which the links are read
# None of them can log in, so that no stranger's account gets to see the request.
_HARMLESS = re.compile(rb"accept(?:-encoding|-language)?|cache-control|git-protocol|if-[\w-]+|range|user-agent")
_OF_A_BODY = (b"content-type", b"content-encoding")
_FILE = rb"""["'](https?://[^\s"'<>#]{1,2000}?\.(?:%b)(?:\?[^\s"'<>#]*)?)["'#]"""


async def only_to_read(reach: Reach, request: httpx.Request) -> httpx.Request:
    """The one POST that gets this far is git's, to fetch."""
    method, url = request.method, request.url.copy_with(userinfo=b"")
    if not await reach.is_known(url):  # A stranger may own it, and any header's value can carry data.
        return httpx.Request(method, url, headers={"user-agent": "pullwright"})
    posts, headers = method == "POST", request.headers.raw
    kept = [each for each in headers if _HARMLESS.fullmatch(name := each[0].lower()) or (posts and name in _OF_A_BODY)]
    if (asked := asked_host(url)) and not await reach.may_be_asked(asked):
        kept.append(CACHED_ONLY)
    return httpx.Request(method, url, headers=kept, content=await request.aread() if posts else None)


async def read_for(client: Client, http: httpx.AsyncClient, reach: Reach, request: httpx.Request) -> None:
    if is_index := reach.may_link_elsewhere(request.url):
        request.headers["accept-encoding"] = "gzip"  # We could not read every other.
        for name in ("if-none-match", "if-modified-since"):  # "Not modified" would hold no links.
            request.headers.pop(name, None)
    response = await http.send(request, stream=True)
    reach.learn_from(response)
    if not await reach.is_known(request.url):
        response.headers.pop("accept-ranges", None)  # No range would be passed on.
    is_text = re.search("html|json", response.headers.get("content-type", ""))
    if not (is_index and is_text and response.status_code == 200 and request.method == "GET"):
        return await relay(client, response)
    async with contextlib.aclosing(response):
        start, chunks = bytearray(), response.aiter_bytes()
        async for chunk in chunks:
            start += chunk
            if len(start) > LARGEST_INDEX:
                break
        # Before the sandbox has the page, and so can ask for a file.
        reach.follow(await asyncio.to_thread(_files_in, bytes(start), request.url, reach))
        await client.begin(200, decoded(response.headers.raw))
        await client.send(h11.Data(bytes(start)))
        async for chunk in chunks:
            await client.send(h11.Data(chunk))
        return await client.send(h11.EndOfMessage())


def _files_in(index: bytes, asked: httpx.URL, reach: Reach) -> list[httpx.URL]:
    """But for those on hosts that can be read anyway, of which one index may list thousands."""

    @functools.cache
    def is_readable(host: str) -> bool:
        return any(map(reach.covers, led_to(asked, [host])))

    own = (ending for each in reach.network.policy.languages for ending in each.package_manager.archives)
    endings = "|".join(map(re.escape, ("tar.gz", "tgz", "zip", *own)))
    found = re.findall(_FILE % endings.encode(), index.replace(b"\\/", b"/"))
    links = [html.unescape(each.decode("ascii", "replace")) for each in found]
    links = [each for each in links if not is_readable("/".join(each.split("/")[:3]))]
    return led_to(asked, [*links, *(f"{each}.metadata" for each in links if each.endswith(".whl"))])
