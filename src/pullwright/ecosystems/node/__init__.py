"""JavaScript and TypeScript on Node."""

from pullwright.ecosystems.base import Ecosystem
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER


class Node(Ecosystem):
    name = "node"
    sources = r".*\.(?:[cm]?[jt]sx?)"
    manifests = PROJECT_FOLDER + r"(?:package\.json|pnpm-workspace\.yaml)"
    dependency_files = (
        ANY_FOLDER
        + r"(?:package(?:-lock)?\.json|npm-shrinkwrap\.json|pnpm-(?:lock|workspace)\.yaml|yarn\.lock|bun\.lockb?|\.npmrc|\.yarnrc(?:\.yml)?|\.node-version|\.nvmrc)"
    )
