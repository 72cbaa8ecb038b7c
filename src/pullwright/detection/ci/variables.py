"""Which of CI's variables hold outside it."""

import re
from collections.abc import Mapping

from pullwright.detection.shell.words import ROOT, as_setting, is_plain, late
from pullwright.ecosystems import in_any

SANDBOX = {name: late(f'"${name}"') for name in ("HOME", "PATH", "TMPDIR")} | {"CI": "true"}
_FORGES_OWN = re.compile(
    r"""(?x)
      (?:GITHUB|GH|ACTIONS|RUNNER|GITLAB|GIT|CI|FF|DOCKER|CODECOV|COVERALLS|SONAR|SCCACHE|CCACHE|TURBO|NX_CLOUD)_\w*
    | HOME | TMPDIR | PWD | SHELL | BASH_ENV | LD_PRELOAD | (?i:(?:https?|all|no)_proxy) | \w*_WRAPPER | \w*_LAUNCHER
    | (?i:\w*(?:cache_?(?:dir|folder|path)|_cache|_home|registry|index_url|_mirror|proxy)) | \w*COLORS?
    """
)


def portable(variables: Mapping[str, str]) -> dict[str, str]:
    """Without those made from a secret, and those about the forge, its caches, its mirrors and its log's colours."""
    return {
        name: value
        for name, value in variables.items()
        if re.fullmatch(r"[A-Za-z_]\w{0,99}", name, re.ASCII)
        and not _FORGES_OWN.fullmatch(name)
        and not in_any("ci_variables").fullmatch(f"{name}={value}")
        and as_setting(value) is not None
        and not (name == "PATH" and (SANDBOX["PATH"] not in value or ROOT not in value))
        and (name == "PATH" or is_plain(value) or "HOME" not in value)
    }


def settings(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: as_setting(value) or "" for name, value in portable(variables).items()}
