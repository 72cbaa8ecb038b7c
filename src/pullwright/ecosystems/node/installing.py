"""Whether an install leaves something in the environment that is made from the source."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from pullwright.core.repository.files import Files, table
from pullwright.ecosystems.invocations import simple_commands
from pullwright.ecosystems.node.kinds import unwrapped
from pullwright.ecosystems.node.scripts import reached_scripts, scripts_of
from pullwright.ecosystems.node.workspaces import member_patterns
from pullwright.ecosystems.patterns import builds_by_name
from pullwright.ecosystems.projects import listed, resolve

_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepare")
_COMPILERS = re.compile(r"(?<![\w.@/-])(?:tsc|tsup|tsdown|tshy|rollup|webpack|babel|unbuild|microbundle)(?![\w@/-])")
_INSTALL = re.compile(r"\b(?:npm|pnpm|yarn|bun)\b(?! config| install --global)([^&|;\n]*)")
_ONLY_WHEN_PUBLISHING = re.compile(r"not-in-publish \|\||in-publish &&")
_MANAGER = r"(?:npm|pnpm|yarn|bun)"
_FOLDER_OPTION = r"(?:-[wFC]|--(?:workspace|filter|prefix|dir|cwd)|workspace) \S+"
_CALL = re.compile(rf"{_MANAGER}(?>(?: {_FOLDER_OPTION}| -\S+)*)( run(?:-script)?)?(?>(?: -\S+)*) ([\w:.@/-]+)")
_OWN_VERBS = {"install", "i", "ci", "add", "config", "set", "cache", "link", "rebuild", "fetch", "update", "ls", "list"}
_SITE = re.compile(r"(?:.*/)?(?:docs?|website|examples?|demos?|playground)(?:/.*)?")
_FETCHED = re.compile(rf"(?:npx|bunx|{_MANAGER} (?:exec|dlx)) ")
# They make nothing from the source: git's hooks, patches to dependencies, downloads, links and messages.
_HARMLESS = re.compile(
    rf"""(?x) .*\b(?:husky|simple-git-hooks|lefthook|git-?hooks)\b
    | (?: {_MANAGER}(?:@\S+)?(?:\ -\S+)*$ | corepack | only-allow | is-ci | pinst | patch-package | ts-patch | manypkg
        | opencollective\S* | (?:playwright|cypress|puppeteer\ browsers)\ install | preconstruct\ dev
        | lerna\ (?:bootstrap|link) | run-[sp] | npm-run-all | git | cd | chmod | mkdir | rm | rimraf | echo | exit
        | true | test | \[ | fi )(?:@\S+)?(?:\ |$)"""
)


def builds_source(setup: str, files: Files) -> bool:
    texts = [re.sub(r"\bnpm install [^&|;\n]*", "", setup)]  # Packages are named like their programs.
    texts += [text for text, _ in _scripts_run(setup, files)]
    compiles = builds_by_name("\n".join(texts[1:])) or bool(_COMPILERS.search("\n".join(texts)))
    return compiles or _copies_a_package(setup, files)


def runs_unknown_scripts(setup: str, files: Files) -> bool:
    """Any of them may generate code, whatever it is called. No test reads what is generated for the docs' site."""
    files = files.without([each for each in _installed_folders(setup, files) if _SITE.fullmatch(each)])
    known = {name for folder in _installed_folders(setup, files) for name in scripts_of(files.under(folder))}
    tools = [each for each in simple_commands(setup) if _FETCHED.match(each) or _called(each)]
    return not all(_is_harmless(each, known) for each in tools) or not all(
        _is_harmless(each, names) for text, names in _scripts_run(setup, files) for each in simple_commands(text)
    )


def forget_copies(setup: str, files: Files) -> str:
    """Yarn 1 copies nothing again while its record of the last install stands."""
    if "yarn" not in setup or not _copies_a_package(setup, files):
        return ""
    records = (posixpath.join(each, "node_modules/.yarn-integrity") for each in _installed_folders(setup, files))
    return f"rm -f -- {shlex.join(records)}\n"


def _called(command: str) -> str:
    """The script or the tool that a package manager is asked to run."""
    call = _CALL.match(command)
    return call[2] if call and (call[1] or (call[2] not in _OWN_VERBS and not command.startswith("npm"))) else ""


def _is_harmless(command: str, scripts: set[str]) -> bool:
    """A call of another script counts as harmless, since that script is examined separately."""
    command = unwrapped(command.replace(" dlx ", " exec ", 1))
    if not (call := _CALL.match(command)):
        return bool(_HARMLESS.match(command))
    return _called(command) in {"", *scripts} or bool(_HARMLESS.match(command[call.start(2) :]))


def _scripts_run(setup: str, files: Files) -> Iterator[tuple[str, set[str]]]:
    """The install scripts and those that set-up calls, with what they call. Each with its package's scripts' names."""
    installs = any("--ignore-scripts" not in options for options in _INSTALL.findall(setup))
    calls = [f"npm run {name}" for name in map(_called, simple_commands(setup)) if name]
    for folder in _installed_folders(setup, files) if installs or calls else ():
        scripts = scripts_of(files.under(folder))
        names = [*_INSTALL_SCRIPTS, *["prepublish"] * (not folder and "pnpm" not in setup)] if installs else []
        own = [scripts[name] for name in names if name in scripts and not _ONLY_WHEN_PUBLISHING.match(scripts[name])]
        called = (scripts[name] for name in reached_scripts("\n".join([*own, *calls]), scripts))
        yield from ((text, set(scripts)) for text in [*own, *called])


def _copies_a_package(setup: str, files: Files) -> bool:
    """npm links a `file:` folder, and the others copy it."""
    if not re.search(r"\b(?:pnpm|yarn|bun)\b|--install-links", setup):
        return False
    return any(
        files.has(resolve(folder, f"{str(rule).removeprefix('file:')}/package.json"))
        for folder in _installed_folders(setup, files)
        for section in ("dependencies", "devDependencies", "optionalDependencies")
        for rule in table(files.under(folder).json("package.json"), section).values()
        if str(rule).startswith("file:")
    )


def _installed_folders(setup: str, files: Files) -> list[str]:
    """The root, the folders that set-up names, and the members of their workspaces."""
    folders = [posixpath.dirname(path) for path in files.contents if posixpath.basename(path) == "package.json"]
    words = {posixpath.normpath(word) for word in re.findall(r"[\w@./-]+", setup)}
    tops = [folder for folder in folders if not folder or folder in words]
    return [each for top in tops for each in (top, *listed(top, member_patterns(files.under(top)), folders))]
