"""Finding the operator's registries, and leading the tools that ignore proxy variables to them."""

import http.server
import json
import threading
import tomllib
import zipfile

import pytest

from pullwright.ecosystems import ECOSYSTEMS
from pullwright.sandboxes.egress.registries import Registries
from tests.conftest import require

SETTINGS = """<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
<servers><server><id>corp</id><username>me</username><password>hunter2</password></server></servers>
<mirrors>
<mirror><id>corp</id><mirrorOf>*</mirrorOf><url>https://me:hunter2@${env.MIRROR}/all</url></mirror>
<mirror><id>no</id><mirrorOf>external:http:*</mirrorOf><url>http://blocked.test/</url><blocked>true</blocked></mirror>
</mirrors></settings>"""
REPLACED = '[source.crates-io]\nreplace-with = "corp"\n[registries.corp]\nindex = "sparse+{}/"\ntoken = "hunter2"\n'


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def registries(home, **variables):
    return Registries(ECOSYSTEMS, {"HOME": str(home), "PATH": str(home / "bin"), **variables}, "absent-python")


@pytest.mark.parametrize(
    ("program", "answer", "hosts"),
    [
        ("go", "https://modules.test,direct\nsums.test", ["modules.test:443", "sums.test:443"]),
        ("go", "off\nsums.test+0a1b+key https://other.test:8443/sums", ["other.test:8443"]),
        ("go", "direct\noff", []),
        ("gem", "*** CURRENT SOURCES ***\n\nhttps://me:secret@gems.test/", ["gems.test:443"]),
        ("composer", r'{"main":{"url":"https:\/\/php.test"}}', ["php.test:443"]),
        ("dotnet", "Explore: https://docs.test\nE https://nuget.test/v3\nD https://off.test", ["nuget.test:443"]),
        ("cargo", "a program holds sparse+https://index.crates.test/among other text", ["index.crates.test:443"]),
    ],
)
async def test_each_tool_tells_its_registry(tmp_path, program, answer, hosts):
    write(tmp_path / "bin" / program, f"#!/bin/sh\nprintf '%s\\n' '{answer}'\n")
    assert await registries(tmp_path).defaults("10.0.0.5") == hosts


async def test_mavens_own_repository_is_read_from_its_jar(tmp_path):
    write(tmp_path / "bin/mvn", "")
    (tmp_path / "lib").mkdir()
    with zipfile.ZipFile(tmp_path / "lib/maven-model-builder-3.jar", "w") as jar:
        jar.writestr("org/apache/maven/model/pom-4.0.0.xml", "<url>https://central.test/maven2</url>")
    assert await registries(tmp_path).defaults() == ["central.test:443"]


@pytest.mark.parametrize("text", ["<settings", "[source", "source = 1", '[source.crates-io]\nreplace-with="crates-io"'])
def test_settings_that_make_no_sense_name_no_mirror(tmp_path, text):
    write(tmp_path / ".m2/settings.xml", text)
    write(tmp_path / ".cargo/config.toml", text)
    assert registries(tmp_path).configured == []


async def test_cargos_index_tells_where_crates_are_kept(tmp_path):
    asked = []

    class Index(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"dl": "https://files.test/{crate}"}).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Index) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        write(tmp_path / ".cargo/config.toml", REPLACED.format(f"http://127.0.0.1:{server.server_port}"))
        found = registries(tmp_path)
        await found.defaults("10.0.0.5")
        assert not asked
        assert "files.test:443" in await found.defaults("files.test")
    assert asked == ["/config.json"]


async def test_the_sandbox_gets_the_mirrors_and_no_password(open_sandbox, tmp_path):
    write(tmp_path / "user/.m2/settings.xml", SETTINGS)
    write(tmp_path / "user/.cargo/config.toml", REPLACED.format("https://crates.test"))
    assert registries(tmp_path / "user", MIRROR="jars.test").configured == ["crates.test:443", "jars.test:443"]
    sandbox = await open_sandbox(MIRROR="jars.test")
    for file in (".m2/sandbox.xml", ".gradle/init.d/mirror.gradle"):
        assert "https://jars.test/all" in (await sandbox.run(f"cat ~/{file}", timeout=30)).text
    cargo = tomllib.loads((await sandbox.run("cat ~/.cargo/config.toml", timeout=30)).text)
    assert cargo["source"]["mirror"]["registry"] == "sparse+https://crates.test/"
    assert not (await sandbox.run("grep -r hunter2 ~; env | grep hunter2", timeout=30)).text


async def test_a_new_start_replaces_our_lines_and_keeps_set_ups(open_sandbox):
    first = await open_sandbox()
    await first.run("echo theirs=1 >> ~/.gradle/gradle.properties", timeout=30)
    await first.aclose()
    text = (await (await open_sandbox()).run("cat ~/.gradle/gradle.properties", timeout=30)).text
    assert "theirs=1" in text
    assert text.count("https.proxyPort") == 1


async def test_a_jdk_reads_the_trust_store(open_sandbox):
    require("keytool")
    store = "$(sed -n 's/.*trustStore=//p' ~/.gradle/gradle.properties)"
    listed = await (await open_sandbox()).run(f"keytool -list -storepass changeit -keystore {store}", timeout=120)
    assert "trustedCertEntry" in listed.text


FETCHES = {
    "mvn": """echo '<project><modelVersion>4.0.0</modelVersion><parent><groupId>org.apache</groupId>
        <artifactId>apache</artifactId><version>4</version></parent><artifactId>a</artifactId></project>' > pom.xml
        mvn -B validate""",
    "cargo": """cargo init -q --name a --vcs none && echo 'itoa = "1"' >> Cargo.toml && cargo fetch""",
    "go": "go mod init a && go get github.com/google/uuid@v1.6.0",
    "npm": "npm init -y && npm install left-pad@1.3.0",
    "uv": "uv venv -q && uv pip install six==1.16.0",
    "python3": "python3 -m venv v && v/bin/pip install six==1.16.0",
}


@pytest.mark.slow
@pytest.mark.parametrize("tool", FETCHES)
async def test_default_settings_reach_the_machines_registries(open_sandbox, environ, tool):
    require(tool)
    del environ["PULLWRIGHT_EGRESS_MODE"]
    output = await (await open_sandbox()).run(FETCHES[tool], timeout=300)
    assert output.ok, output.text


@pytest.mark.parametrize(
    ("written", "given"),
    [
        ("https://maven.test/${env.MAVEN_TOKEN}/all", []),
        ("https://me:${env.MAVEN_TOKEN}@maven.test/all", ["https://maven.test/all"]),
        ("https://me:hunter,2@maven.test/all", ["https://maven.test/all"]),
        ("https://me:hunter/2@maven.test/all", []),
        ("https://maven.test:8443/feed@local?key=hunter2", ["https://maven.test:8443/feed@local"]),
    ],
)
def test_no_secret_stays_in_a_mirrors_address(tmp_path, written, given):
    mirror = f"<mirror><mirrorOf>*</mirrorOf><url>{written}</url></mirror>"
    write(tmp_path / ".m2/settings.xml", f"<settings><mirrors>{mirror}</mirrors></settings>")
    assert [url for each in registries(tmp_path, MAVEN_TOKEN="hunter2").mirrors for url in each.in_files] == given
