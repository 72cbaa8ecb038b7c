"""Builds the egress from the operator's settings and their package managers': one for the team, and one for forks."""

from collections.abc import Mapping, Sequence

from pullwright.core.access.sandbox import Registry
from pullwright.core.settings import Settings
from pullwright.network.way_out import way_out
from pullwright.sandboxes.egress.addresses import AddressRules, matches, split
from pullwright.sandboxes.egress.path_tokens import PathTokens
from pullwright.sandboxes.egress.proxy import Egress
from pullwright.sandboxes.egress.reach import Policy
from pullwright.sandboxes.egress.registries import Registries
from pullwright.sandboxes.languages import Language
from pullwright.sandboxes.toolchains.tools import Toolchains


def egress_for(
    languages: Sequence[Language], settings: Settings, environ: Mapping[str, str], toolchains: Toolchains
) -> Egress:
    way, named = way_out(settings), list(settings.registries.values())
    tokens, public = PathTokens([each.url for each in named]), settings.egress_mode != "listed"

    def rules(found: Registries, named: Sequence[Registry] = ()) -> AddressRules:
        return AddressRules(
            [*settings.egress_allow, *(found.configured if public else ())],
            public=public,
            registries=found.defaults,
            private_registries=[each.origin for each in named],
            routes=way.routes,
        )

    def policy(found: Registries, *, for_forks: bool = False) -> Policy:
        return Policy(languages, settings.egress_mode, settings.egress_allow, found.urls, found.defaults, for_forks)

    def if_listed(url: str) -> str:
        """A mirror may serve private packages to whoever reaches it."""
        host, port = split(url)
        is_listed = matches(settings.egress_allow, host, port or (443 if "https://" in url else 80))
        return url if is_listed and tokens.hide(url) == url else ""

    # With none of the operator's settings, the tools name only their built-in registries.
    bare = {"PATH": environ.get("PATH", ""), "HOME": str(settings.disk / "empty-home"), **toolchains.environment}
    for each in languages:
        bare |= each.package_manager.without_settings
    theirs = Registries(languages, environ, toolchains.python, way, shown=if_listed, tools_environ=bare)
    forks = Egress(rules(theirs), theirs, way, policy(theirs, for_forks=True))
    ours = Registries(languages, environ, toolchains.python, way, shown=tokens.hide)
    return Egress(rules(ours, named), ours, way, policy(ours), named, tokens, forks)
