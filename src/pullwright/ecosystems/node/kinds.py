"""What a simple command does, going by its program or by the name of the task that it runs."""

import re
from typing import Literal

# An idle command is no check: it rewrites files, prints, or asks a registry about advisories.
# A release must not run, even as a part of a script that is worth running.
# A threshold judges the coverage that the command before it has measured.
Kind = Literal["test", "browser", "lint", "types", "build", "threshold", "idle", "release", "unknown"]

WRAPPERS = re.compile(
    r"(?>(?:(?:\w+=(?:'[^']*'|\"[^\"]*\"|\S*)|npx|bunx|(?:npm|pnpm|yarn) exec|cross-env|env|c8|nyc|dotenv|xvfb-run"
    r"|(?:-[xnro]|--(?:exclude|include|reporter|require|lines|branches|functions|statements)) [^\s-]\S*"
    r"|--|--?[\w-]+(?:=\S+)?) +)*)"
)
_TOOLS: dict[Kind, str] = {
    "idle": r"aud|(?:npm(?:@.{1,12})?|yarn|pnpm) audit|echo|date|true|exit 0|codecov|coveralls|size-limit|bundlesize"
    r"|bundlewatch|semantic-release|changeset|np|release-it|pkg-pr-new|commitlint|husky|playwright install\S*"
    r"|(?:npm|pnpm|yarn(?: npm)?|bun|lerna|jsr|vsce|ovsx)(?: -\S+){0,5} publish|gh-pages|git push"
    r"|(?:netlify|firebase|wrangler|serverless|cdk|vercel) deploy",
    "browser": r"karma|playwright|cypress|wdio|wtr|web-test-runner|testcafe|nightwatch|airtap|zuul|playwright-test"
    r"|vitest(?= .*--browser(?!\.enabled=false))",
    "lint": r"eslint|xo|(?:semi|ts-)?standard|jshint|jscs|[ot][xs]lint|stylelint|prettier|biome|knip|dprint|oxfmt"
    r"|markdownlint(?:-cli2)?|(?:next|ng|vue-cli-service) lint",
    "types": r"tsd|tstyche|attw|publint|flow|svelte-check|check-dts|(?:vue-tsc|tsc|tsgo)(?= )(?=.* --noEmit)",
    "test": r"ava|jest|vitest|(?:_|ts-)?mocha|tape?|uvu|jasmine|borp|qunit|lab"
    r"|(?:node|tsx|ts-node) .*(?:--test|\btests?\b|/_?(?:jest|mocha)\b)\S*"
    r"|(?:bun|react-scripts|react-app-rewired|craco|tsdx|dts|vue-cli-service) test\S*",
    "build": r"tsc|tsgo|tsup|tsdown|tshy|rollup|rolldown|webpack|babel|swc|esbuild|unbuild|microbundle|del-cli|rimraf"
    r"|shx|rm|mkdir|cp|[\w-]+ (?:build|generate|prepare|sync)",
}
_TASKS: dict[Kind, str] = {
    "idle": r"release|publish|deploy|size|bench\w*|docs?|upload|codecov|coveralls|fix|write|watch|audit|storybook",
    "browser": r"e2e|browsers?|playwright|cypress|karma|sauce|visual",
    "types": r"type-?checks?|types?|typings|typescript|tsc|tsd|dts",
    "lint": r"\w*lint|format|fmt|prettier|style",
    "test": r"tests?|specs?|unit|jest|vitest|mocha|coverage",
}
_BUILD_TASK = re.compile(r"(?:^|[:_-])(?:build|compile|bundle|prepare|generate|codegen|clean)(?:$|[:_-])")
WRITES = re.compile(r"--(?:fix|write|apply(?:-unsafe)?)(?![\w-])|\bprettier [^&]{0,200}(?<= )-w\b|\bdprint fmt\b")
# One task in many packages.
_ACROSS_PACKAGES = re.compile(
    r"(?:(?:pnpm|yarn|bun) )?(?:turbo|nx|lerna) |yarn workspaces? "
    r"|(?:npm|pnpm|bun)(?= )(?=.* (?:-r|-w|-ws|-F|-C|--recursive|--workspaces?|--filter|--prefix|--dir)(?:[ =]|$))"
)
_NOT_A_TASK = re.compile(r"(?: (?:-w|-F|-C|--workspace|workspace|--filter|--scope|--prefix|--dir) \S+| -\S+)")


def unwrapped(command: str) -> str:
    return re.sub(r"^(?:\./)?node_modules/\.bin/", "", WRAPPERS.sub("", command, count=1))


def kind_of_command(command: str) -> Kind:
    if len(command) > 1000 or re.search(r"&&|\|\||[;\n]", command):
        return "unknown"
    if re.match(r"(?:npx )?(?:nyc|c8) (?:report|check-coverage)\b", command):
        return "threshold" if "check-coverage" in command else "idle"
    tool = unwrapped(command)
    if _ACROSS_PACKAGES.match(tool):
        words = _NOT_A_TASK.sub("", re.sub(r"--targets?=", "", tool).partition(" -- ")[0]).replace(",", " ").split()
        kinds = {kind_of_task(word) for word in words[1:]}
        return next(
            (each for each in ("test", "types", "lint", "build", "browser", "idle") if each in kinds), "unknown"
        )
    for text in (tool, re.sub(r"^(?:pnpm|yarn|bun)(?: run)? ", "", tool)):
        for kind, pattern in _TOOLS.items():
            if re.match(rf"(?:{pattern})(?:@\S+)?(?: |$)", text):
                if kind == "idle" and text.startswith("echo") and re.search("[>|]", text):
                    return "unknown"
                return "idle" if kind == "lint" and WRITES.search(text) else kind
    return "unknown"


def kind_of_task(name: str) -> Kind:
    if _BUILD_TASK.search(name) and not name.startswith(("test", "check", "lint")):
        return "build"
    found = (kind for kind, words in _TASKS.items() if re.search(rf"(?:^|[:_-])(?:{words})(?:$|[:_-])", name))
    return next(found, "unknown")
