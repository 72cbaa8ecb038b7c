"""Whether an install leaves something in the environment that is made from the source."""

import posixpath
import re

from pullwright.core.files import Files
from pullwright.ecosystems.node.scripts import reached_scripts, scripts_of
from pullwright.ecosystems.node.workspaces import member_patterns
from pullwright.ecosystems.patterns import builds_by_name
from pullwright.ecosystems.projects import listed

_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepare")
_COMPILERS = re.compile(r"(?<![\w.@/-])(?:tsc|tsup|tsdown|tshy|rollup|webpack|babel|unbuild|microbundle)(?![\w@/-])")
_INSTALL = re.compile(r"\b(?:npm|pnpm|yarn|bun)\b(?! config| install --global)([^&|;\n]*)")
_ONLY_WHEN_PUBLISHING = re.compile(r"not-in-publish \|\||in-publish &&")


def builds_source(setup: str, files: Files) -> bool:
    texts = [re.sub(r"\bnpm install [^&|;\n]*", "", setup)]  # Packages are named like their programs.
    if any("--ignore-scripts" not in options for options in _INSTALL.findall(setup)):
        for folder in _installed_folders(setup, files):
            scripts = scripts_of(files.under(folder))
            own = [scripts.get(name, "") for name in _INSTALL_SCRIPTS]
            own += [scripts.get("prepublish", "")] * (not folder and "pnpm" not in setup)
            commands = "\n".join(text for text in own if not _ONLY_WHEN_PUBLISHING.match(text))
            texts += [commands, *(scripts[name] for name in reached_scripts(commands, scripts))]
    text = "\n".join(texts)
    return builds_by_name("\n".join(texts[1:])) or bool(_COMPILERS.search(text))


def _installed_folders(setup: str, files: Files) -> list[str]:
    """The root, the folders that set-up names, and the members of their workspaces."""
    folders = [posixpath.dirname(path) for path in files.contents if posixpath.basename(path) == "package.json"]
    words = {posixpath.normpath(word) for word in re.findall(r"[\w@./-]+", setup)}
    tops = [folder for folder in folders if not folder or folder in words]
    return [each for top in tops for each in (top, *listed(top, member_patterns(files.under(top)), folders))]
