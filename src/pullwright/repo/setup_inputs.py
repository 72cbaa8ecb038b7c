"""What a repository's set-up depends on, as far as reading it can tell. That decides when it must run again."""

import posixpath
import re
from collections.abc import Sequence

from pullwright.repo.detect import is_dependency_file
from pullwright.repo.files import Files, table
from pullwright.repo.patterns import matching

# A set-up that builds or copies the source leaves one commit's code in the environment.
_BUILDS = re.compile(
    r"(?<![\w.-])(?:build|compile|make|cmake|tsc|tsup|rollup|webpack|generate|codegen|protoc|migrate|mvnw?|gradlew?)(?![\w-])|--no-editable"
    r"|\binstall\b(?![^\n;&]{0,2000}\s(?:-e|--editable)\b)[^\n;&]{0,2000}\s['\"]?\.(?![\w/])"
)
_NATIVE_BACKEND = re.compile(r"ext[_-]modules|(?i:cythonize|maturin|mesonpy|scikit.build|setuptools.rust)")
_NATIVE_SOURCE = re.compile(r".*\.(?:c|cc|cpp|h|hpp|pyx|pxd|rs)|(?:.*/)?(?:CMakeLists\.txt|meson\.build)", re.DOTALL)
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepare", "prepublish")
PRE_COMMIT = ".pre-commit-config.yaml"


def named_files(setup: str | None, files: Files) -> list[str]:
    """The repository's files that the command names, such as a script."""
    words = {posixpath.normpath(word) for word in re.findall(r"[\w./-]+", setup or "")}
    return sorted(words & files.paths)


def builds_source(setup: str | None, files: Files) -> bool:
    texts = [
        setup or "",
        *(
            files.text(path)
            for path in named_files(setup, files)
            if path.endswith((".sh", ".bash")) or "." not in posixpath.basename(path)
        ),
    ]
    if re.search(r"\b(?:npm|pnpm|yarn)\b", " ".join(texts)):
        for path in (each for each in files.contents if posixpath.basename(each) == "package.json"):
            scripts = table(files.json(path), "scripts")
            texts += [str(scripts.get(name, "")) for name in _INSTALL_SCRIPTS]
    commands = re.sub(r"(?m)(?:^|\s)#.*", "", "\n".join(texts))
    return bool(_BUILDS.search(commands)) or _installs_a_folder(commands, files)


def _installs_a_folder(text: str, files: Files) -> bool:
    """Whether pip is given one of the repository's packages to copy: on a command line, or in a requirements file."""
    lines = re.findall(r"\bpip3? install ([^\n;&|]*)", text)
    lines += [line for path in re.findall(r"-r ?([\w./-]+)", text) for line in files.text(path).splitlines()]
    words = [word for line in lines for word in re.sub(r"(?:-e|--editable)[ =]?\S+|#.*", "", line).split()]
    folders = [
        posixpath.normpath(re.sub(r"\[.*|['\"]", "", word)) for word in words if re.match(r"['\"]?\.|[^:]*/", word)
    ]
    return any(
        files.has(*(posixpath.normpath(f"{each}/{name}") for name in ("pyproject.toml", "setup.py")))
        for each in folders
    )


def inputs(setup: str | None, files: Files, paths: Sequence[str], declared: Sequence[str] = ()) -> list[str]:
    """Those of `paths` whose change calls for running set-up again."""
    submodules = re.findall(r"(?m)^[ \t]*path[ \t]*=[ \t]*+(.*\S)", files.text(".gitmodules"))
    named = {PRE_COMMIT, ".gitmodules", *submodules, *named_files(setup, files)}
    named.update(
        matching([*re.findall(r"(?<![\w.-])[\w.-]++/[\w./-]{0,300}+\*[\w./*-]*", setup or ""), *declared], paths)
    )
    named.update(path for path in paths if path.endswith(".patch") and "patches/" in path)  # for dependencies
    native = any(_NATIVE_BACKEND.search(files.text(name)) for name in ("setup.py", "pyproject.toml")) or files.has(
        "binding.gyp"
    )
    return sorted(
        path
        for path in paths
        if path in named or is_dependency_file(path) or (native and _NATIVE_SOURCE.fullmatch(path))
    )
