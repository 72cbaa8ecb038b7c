"""Settings for the tools that read no proxy, certificate or mirror from variables: Maven, Gradle and Cargo.

They go into files in the sandbox's home that only those tools read, so a JVM that runs tests is as it would be in CI.
They are written at each start, because the proxy's port and its certificate change.
"""

import json
import shlex
from collections.abc import Sequence
from xml.sax.saxutils import escape

from pullwright.sandboxes.egress.mirrors import MavenMirror, Mirrors

_MARK = "pullwright-egress"
# `own FILE TEXT` replaces a file. `add FILE LINES` replaces our lines, and keeps those that set-up has put there.
_FUNCTIONS = f"""
text_of() {{ text=; [ ! -f "$1" ] || IFS= read -rd '' text < "$1"; }}
drop() {{ [[ ! -e $1 && ! -L $1 ]] || rm -f "$1"; }}
own() {{ text_of "$1"; [[ $text == "$2"$'\\n' ]] || {{ drop "$1"; printf '%s\\n' "$2" > "$1"; }}; }}
add() {{
    local kept= ours=$'\\n# {_MARK}\\n'"$2"$'\\n# end'
    text_of "$1"; [[ $text != *"$ours"$'\\n' ]] || return 0
    [ -f "$1" ] && kept=$(sed '/^# {_MARK}$/,/^# end$/d' "$1")
    own "$1" "$kept$ours"
}}
cd && {{ [[ -d .m2 && -d .gradle/init.d ]] || mkdir -p .m2 .gradle/init.d; }} || exit
"""
# `mvn` and `mvnw` source this. Ours are the global settings, which leaves ~/.m2/settings.xml to the repository.
_MAVENRC = """\
MAVEN_OPTS={options}" -Duser.home=$HOME ${{MAVEN_OPTS-}}"
case " $* " in
    *" -gs "* | *" --global-settings"*) ;;
    *) set -- --global-settings "$HOME/.m2/sandbox.xml" "$@" ;;
esac"""
_GRADLE_MIRROR = """\
def central = ArtifactRepositoryContainer.MAVEN_CENTRAL_URL - ~'/$'
def redirect = {{ repositories ->
    repositories.withType(MavenArtifactRepository).all {{ repository ->
        if (repository.url.toString() - ~'/$' == central) {{
            repository.url = new URI('{url}')
            if (repository.hasProperty('allowInsecureProtocol')) repository.allowInsecureProtocol = true
        }}
    }}
}}
allprojects {{ redirect(buildscript.repositories); redirect(repositories) }}
settingsEvaluated {{ settings ->
    if (settings.hasProperty('dependencyResolutionManagement')) {{
        redirect(settings.dependencyResolutionManagement.repositories)
    }}
}}
if (gradle.respondsTo('beforeSettings')) beforeSettings {{ redirect(it.pluginManagement.repositories) }}"""


def settings_script(port: int, direct: Sequence[str], trust_store: str, mirrors: Mirrors) -> str:
    """`direct` are the names that are reached without the proxy."""
    not_proxied = "|".join(direct)
    properties = {
        **{f"{scheme}.proxyHost": "127.0.0.1" for scheme in ("http", "https")},
        **{f"{scheme}.proxyPort": str(port) for scheme in ("http", "https")},
        "javax.net.ssl.trustStore": trust_store,
        "javax.net.ssl.trustStoreType": "JKS",
    }
    options = " ".join(f"-D{name}={value}" for name, value in properties.items())
    properties["http.nonProxyHosts"] = not_proxied  # Maven 4 would take its bars for pipes.
    commands: list[tuple[str, ...]] = [
        ("add", ".mavenrc", _MAVENRC.format(options=shlex.quote(options))),
        ("own", ".m2/sandbox.xml", _maven_settings(port, not_proxied, mirrors.maven)),
        ("add", ".gradle/gradle.properties", "\n".join(f"systemProp.{k}={v}" for k, v in properties.items())),
    ]
    central = next((each.url for each in mirrors.maven if each.covers_central), None)
    init = ".gradle/init.d/mirror.gradle"
    commands.append(("own", init, _GRADLE_MIRROR.format(url=central)) if central else ("drop", init))
    if mirrors.cargo:
        source = f'[source.crates-io]\nreplace-with = "mirror"\n[source.mirror]\nregistry = {json.dumps(mirrors.cargo)}'
        commands += [("mkdir", "-p", ".cargo"), ("add", ".cargo/config.toml", source)]
    return _FUNCTIONS + "\n".join(map(shlex.join, commands))


def _maven_settings(port: int, not_proxied: str, mirrors: Sequence[MavenMirror]) -> str:
    proxies = "".join(
        f"<proxy><id>sandbox-{scheme}</id><protocol>{scheme}</protocol><host>127.0.0.1</host><port>{port}</port>"
        f"<nonProxyHosts>{escape(not_proxied)}</nonProxyHosts></proxy>"
        for scheme in ("http", "https")
    )
    listed = "".join(
        f"<mirror><id>mirror-{number}</id><url>{escape(each.url)}</url><mirrorOf>{escape(each.of)}</mirrorOf></mirror>"
        for number, each in enumerate(mirrors)
    )
    return f"<settings><proxies>{proxies}</proxies><mirrors>{listed}</mirrors></settings>"
