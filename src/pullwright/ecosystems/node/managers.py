"""npm, pnpm, Yarn and Bun: which one a package uses, in which version, and how it installs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pullwright.core.repository.files import Files, dig, items

NAMES = ("npm", "pnpm", "yarn", "bun")
LOCKS = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
    "bun": ("bun.lock", "bun.lockb"),
}
# A global install reads nothing of the repository's, while `npx pnpm` has npm validate its workspaces.
INSTALL_GLOBALLY = "npm install --global --prefix ~/.local --force --no-audit --no-fund --loglevel=error"
_PNPM_BY_LOCK = {"5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8"}
# Yarn has a default registry of its own and, from version 2, ignores the usual proxy variables.
_FOR_CLASSIC = "env $(grep -qs ^registry .yarnrc .npmrc || echo YARN_REGISTRY=$(npm config get registry))"
_FOR_BERRY = (
    "env $(grep -qs ^npmRegistryServer .yarnrc.yml || echo YARN_NPM_REGISTRY_SERVER=$(npm config get registry))"
)
# Yarn 1 fetches from the addresses in its lock file, whatever registry is configured. The file's hashes still hold.
_FROM_OUR_REGISTRY = (
    'kept=$(mktemp) && cp yarn.lock "$kept" && trap \'cp "$kept" yarn.lock\' EXIT && to=$(npm config get registry) && '
    'sed -E "s|^(  resolved .)https://registry[.][^/]+/|\\1${to%/}/|" "$kept" > yarn.lock'
)
_AS_OF_THE_COMMIT = '--before="$(git log -1 --format=%cI)"'


@dataclass(frozen=True)
class Manager:
    name: str
    version: str = ""  # empty for the npm that comes with Node
    locked: bool = False
    pinned: bool = False  # The package itself names the version.

    @property
    def is_berry(self) -> bool:
        """Yarn 2 or later, whose Plug'n'Play leaves no node_modules."""
        return self.name == "yarn" and self.version.partition(".")[0] != "1"

    @property
    def bootstrap(self) -> str:
        """Installs the manager itself, outside the work tree."""
        package = "@yarnpkg/cli-dist" if self.is_berry else self.name
        return f"{INSTALL_GLOBALLY} {package}@{self.version}" if self.version else ""

    @property
    def setup(self) -> str:
        return " && ".join(filter(None, [self.bootstrap, self.install()]))

    def run(self, script: str) -> str:
        # `bun test` is Bun's own runner.
        return f"{self.name} test" if script == "test" and self.name != "bun" else f"{self.name} run {script}"

    def install(self, options: Sequence[str] = ()) -> str:
        """It leaves the lock file as it is."""
        more = "".join(f" {each}" for each in options)
        if self.name == "npm":
            # Unlike `npm ci`, --no-save follows the lock file, keeps node_modules, and does not fail if it is stale.
            return f"npm install {'--no-save' if self.locked else '--no-package-lock'} --no-audit --no-fund{more}"
        if self.is_berry:  # It runs nothing without a lock file, so a missing one must be made.
            return f"{_FOR_BERRY} yarn install {'--immutable' if self.locked else '--no-immutable'}{more}"
        unlocked = "--no-save" if self.name == "bun" else "--no-lockfile"
        install = f"{self.name} install {'--frozen-lockfile' if self.locked else unlocked}{more}"
        if self.name != "yarn":
            return install
        install = f"{_FOR_CLASSIC} {install}"
        return f"({install} || ({_FROM_OUR_REGISTRY} && {install}))" if self.locked else install

    def lenient_install(self) -> str:
        """Retries with ever fewer constraints. With no lock file, npm takes the versions of the commit's date."""
        unlocked = Manager(self.name, self.version)
        if self.name == "npm":
            dated = [] if self.locked else [_AS_OF_THE_COMMIT]
            tries = [dated, [*dated, "--legacy-peer-deps"], ["--legacy-peer-deps", "--ignore-scripts"]]
            return f"({' || '.join(map(self.install, tries))})"
        options = ["--mode=skip-build"] if self.is_berry else ["--ignore-scripts"]
        options += ["--ignore-engines"] * (self.name == "yarn" and not self.is_berry)
        return f"({self.install()} || {self.install(options)} || {unlocked.install(options)})"


def manager_of(files: Files, name: str = "", version: str = "") -> Manager:
    """`name` and `version` are what CI uses, if that is known. The package's own choice of version outranks CI's."""
    own_name, own_version = _declared(files)
    by_lock = next((each for each, locks in LOCKS.items() if files.has(*locks)), "npm")
    name = name or own_name or ("pnpm" if files.has("pnpm-workspace.yaml") else by_lock)
    pinned = name == own_name and bool(own_version)
    version = own_version if pinned else _version_in(version) or _usual_version(name, files)
    return Manager(name, version, files.has(*LOCKS[name]), pinned)


def _declared(files: Files) -> tuple[str, str]:
    package = files.json("package.json")
    if found := re.match(r"(npm|pnpm|yarn|bun)@(.*)", str(package.get("packageManager"))):
        return found[1], _version_in(found[2])
    for each in (dig(package, "devEngines", "packageManager"), *items(package, "devEngines", "packageManager")):
        if (name := dig(each, "name")) in NAMES:
            return name, "" if name == "npm" else _version_in(str(dig(each, "version")))
    name = next((each for each in ("pnpm", "yarn") if dig(package, "volta", each)), "")
    return name, _version_in(str(dig(package, "volta", name)))


def _version_in(text: str) -> str:
    """An exact version, or the major one with which a range starts."""
    found = re.match(r"v?(\d{1,4}(?:\.\d{1,4}){0,2}(?:-[a-z]+\.\d{1,4})?)|[\^~>= ]+(\d{1,4})", text)
    return found[1] or found[2] if found else ""


def _usual_version(name: str, files: Files) -> str:
    if name == "pnpm":
        if lock := re.match(rb"lockfileVersion: '?(\d\.\d)", files.contents.get("pnpm-lock.yaml", b"")):
            if version := _PNPM_BY_LOCK.get(lock[1].decode()):
                return version
            # 9 and 10 write the same lock file, but 10 runs no dependency's install script unless it is told to.
            settings = {*files.yaml("pnpm-workspace.yaml"), *re.findall(r"\w+Built\w+", files.text("package.json"))}
            return "10" if settings - {"packages", "catalog", "catalogs"} else "9"
        return "10"
    if name == "yarn":
        return "4" if files.has(".yarnrc.yml") else "1"
    return "1" if name == "bun" else ""
