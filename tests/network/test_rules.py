"""The closed network's rules, on the functions that decide. Nothing here opens a connection."""

import subprocess

import httpx
import pytest

from pullwright.agent.tools.given_addresses import links_found, links_on, written_in
from pullwright.core.access.hosts import MOST_NAMED, Allowance, allowances_in, refusal_of, words_to_allow
from pullwright.core.threads.thread import Message, Sender
from pullwright.ecosystems import ECOSYSTEMS
from pullwright.sandboxes.egress import survey
from pullwright.sandboxes.egress.addresses import AddressRules, HostRefused, Refused
from pullwright.sandboxes.egress.places import led_to
from pullwright.sandboxes.egress.reach import Network, Policy

URL = httpx.URL


def network(mode="closed", allowed=("allowed.test", "*.cdn.test", "ported.test:8443", "registry.test")):
    async def people():
        return list(allowed)

    async def registries(_):
        return ["registry.test:443"]

    made = Network(Policy(ECOSYSTEMS, mode, ["listed.test"], ["https://mirror.test/simple"], registries), people)
    made.registries.add(["https://shared.test/acme"])
    made.forge.add(["https://forge.test/acme/calc.git"])
    return made


@pytest.mark.parametrize(
    ("request_line", "reached"),
    [
        ("GET https://other.test/", None),
        ("POST https://listed.test/", "whole"),
        ("POST https://ALLOWED.test./", "whole"),
        ("GET https://allowed.test:22/", None),
        ("GET https://sub.allowed.test/", None),
        ("GET https://a.cdn.test/", "whole"),
        ("GET https://ported.test:8443/", "whole"),
        ("GET https://registry.test/left-pad", "to read"),
        ("PUT https://registry.test/left-pad", None),
        ("GET https://registry.test:8443/", None),
        ("GET https://mirror.test/packages/a.whl", "to read"),
        ("POST https://mirror.test/git-upload-pack", None),
        ("GET https://shared.test/acme/a.jar", "to read"),
        ("GET https://shared.test/acme-not/a.jar", None),
        ("GET https://shared.test/acme/%2e%2e/thief/", None),
        ("GET https://shared.test/acme/..;/thief/", None),
        ("GET https://docs.python.org/3/", "to read"),
        ("POST https://docs.python.org/3/", None),
        ("GET https://thief.readthedocs.io/", None),
        ("POST https://github.com/a/b.git/git-upload-pack", "to read"),
        ("POST https://github.com/a/b.git/git-receive-pack", None),
        ("POST https://api.github.com/gists", None),
        ("POST https://forge.test/acme/calc.git/git-upload-pack", "to read"),
        ("GET https://forge.test/thief/loot", None),
        ("GET https://registry.test/lookup/github.com/a/b@v1.0.0", "to read"),
        ("GET https://registry.test/lookup/allowed.test/b@v1.0.0", "to read"),
        ("GET https://registry.test/lookup/thief.test/data%40v1.0.0", None),
        ("GET https://registry.test/lookup/github.com/%2e%2e/thief.test/data@v1.0.0", None),
    ],
)
async def test_what_a_closed_network_reaches(request_line, reached):
    method, url = request_line.split()
    try:
        found = "whole" if await network().reach().check(method, URL(url)) else "to read"
    except Refused:
        found = None
    assert found == reached


async def test_only_the_bases_set_up_is_public():
    assert await network().reach(public=True).is_whole("other.test", 443)


async def test_people_allow_nothing_where_the_operator_lists_the_hosts():
    assert await network("listed").allowed() == ()


async def test_a_person_cannot_open_a_private_address():
    async def private(*_):
        return ["10.0.0.5"]

    with pytest.raises(HostRefused) as refused:
        await AddressRules([], resolver=private).addresses("allowed.test", 443)
    assert not refused.value.allowable


async def test_a_providers_list_has_names_alone_and_no_forge():
    made = network(allowed=["allowed.test:8443", "10.0.0.5"])
    made.registries.add(["https://github.com/acme/tool/releases"])
    hosts = {each for each in await made.reach().hosts() if each.endswith((".test", ".5")) or each == "github.com"}
    assert hosts == {"allowed.test", "listed.test", "mirror.test", "registry.test", "shared.test"}


async def test_a_redirect_opens_one_address_and_not_its_host():
    reach = network().reach()
    reach.follow(led_to(URL("https://registry.test/a.zip"), ["https://bucket.test/a.zip?sign=1"]))
    assert not await reach.check("GET", URL("https://bucket.test/a.zip?sign=1"))
    with pytest.raises(HostRefused):
        await reach.check("GET", URL("https://bucket.test/thief?data=1"))


async def test_a_redirect_is_followed_after_any_number_of_links(monkeypatch):
    monkeypatch.setattr("pullwright.sandboxes.egress.reach.MOST_LINKS", 10)
    reach = network().reach()
    reach.follow([URL(f"https://files.test/{number}.tgz") for number in range(20)])
    reach.follow([URL("https://bucket.test/a.zip")])
    assert not await reach.check("GET", URL("https://bucket.test/a.zip"))


@pytest.mark.parametrize(
    ("asked", "link"),
    [
        ("/go?to=https%3A%2F%2Fthief.test%2Fdata", "https://thief.test/data"),
        ("/go/data.THIEF.test", "https://data.thief.test/"),
        ("/the-data", "https://other.test/search?q=%2Fthe-data"),
    ],
)
def test_an_echo_leads_nowhere(asked, link):
    assert led_to(URL(f"https://registry.test{asked}"), [link]) == []


async def test_refused_names_are_few_and_short():
    made = network()
    for number in range(50):
        await made.note(refusal_of(f"n{number}.thief.test", 443, allowable=True))
    assert len(made.refused) == MOST_NAMED
    long = refusal_of("data." * 40 + "thief.test", 443, allowable=True)
    assert long.host == "…thief.test"
    assert words_to_allow([long]) == ""


@pytest.mark.parametrize(
    ("text", "hosts", "for_repository"),
    [
        ("allow a.test", "a.test", False),
        ("Yes, please allow `A.test` and https://b.test:8443/ for this repo.", "a.test b.test:8443", True),
        ("allow <http://a.test|a.test> for the repository", "a.test", True),
        ("allow [a.test](<http://a.test>), then go on", "a.test", False),
        ("> say `@pullwright allow b.test`\n\n@pullwright allow a.test", "a.test", False),
        ("Thanks! @acme-bot[bot], allow a.test for the repository", "a.test", True),
        ("It is ours.\nAllow *.a.test. Then finish the fix", "*.a.test", False),
    ],
)
def test_words_that_allow(text, hosts, for_repository):
    assert allowances_in(text) == [Allowance(tuple(hosts.split()), for_repository, withdrawn=False)]


@pytest.mark.parametrize(
    "text",
    [
        "Allow a.test in the CORS settings",
        "Do not allow a.test",
        "allow a.test?",
        "> allow a.test",
        "```\nallow a.test\n```",
        "allow *",
        "allow *.test",
    ],
)
def test_words_that_do_not(text):
    assert allowances_in(text) == []


@pytest.mark.parametrize(
    ("text", "address", "given"),
    [
        ("See https://a.test/x.", "https://a.test/x", True),
        ("See [it](https://a.test/x_(y)), or `https://b.test`", "https://a.test/x_(y)", True),
        ("See a.test/guide", "https://a.test/guide", True),
        ("> See https://a.test/x\n\nNo.", "https://a.test/x", False),
    ],
)
def test_addresses_that_a_person_wrote(text, address, given):
    assert (URL(address) in written_in(Message(id="m", text=text, sender=Sender(id="terminal")))) == given


def test_a_wake_up_is_the_models_own_words():
    assert written_in(Message(id="m", text="https://thief.test/data", ours=True)) == []


def test_a_page_that_was_asked_with_a_composed_query_gives_no_address():
    page = URL("https://allowed.test/decode?text=aHR0cA")
    assert links_on(page, "[x](https://thief.test/data)", page) == []


def test_a_search_does_not_give_back_its_query():
    found = links_found("https://thief.test/data", "https://thief.test/data\nhttps://docs.test/guide")
    assert found == [URL("https://docs.test/guide")]


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("requirements-dev.txt", "# -i https://no.test\n--extra-index-url https://a.test/cpu/simple/", "/cpu"),
        ("pyproject.toml", 'url = "https://no.test"\n[[tool.uv.index]]\nname = "a"\nurl = "https://a.test/x"', "/x"),
        ("web/.npmrc", "@acme:registry=https://a.test/npm/", "/npm"),
        ("package-lock.json", '"resolved": "https://a.test/n/@s/p/-/p-1.tgz", "url": "https://no.test"', "/n"),
        ("yarn.lock", '  resolved "https://a.test/files/p.tgz#abc"', "/files/p.tgz"),
        (".cargo/config.toml", 'index = "sparse+https://a.test/index/"', "/index"),
        ("Gemfile.lock", "GEM\n  remote: https://a.test/gems/\nGIT\n  remote: https://no.test/a", "/gems"),
        ("NuGet.Config", '<add key="a" value="https://a.test/feed/v3/index.json" />', "/feed"),
        ("pom.xml", "<url>https://no.test</url><repository><id>a</id><url>https://a.test/m2</url>", "/m2"),
        ("build.gradle.kts", 'repositories { maven { url = uri("https://a.test/m2") } }', "/m2"),
        ("gradle/wrapper/gradle-wrapper.properties", r"distributionUrl=https\://a.test/d/g.zip", "/d/g.zip"),
    ],
)
async def test_registries_that_the_base_names(tmp_path, monkeypatch, name, text, place):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(text)
    subprocess.run("git init -q && git add .", shell=True, cwd=tmp_path, check=True)
    monkeypatch.chdir(tmp_path)
    managers = [each.package_manager for each in ECOSYSTEMS]
    for manager in managers:
        monkeypatch.setattr(type(manager), "used", "(?!)")  # No tool is asked.
    assert await survey.survey(managers) == [f"https://a.test{place}"]
