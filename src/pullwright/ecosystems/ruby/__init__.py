"""Ruby."""

from pullwright.ecosystems.base import Ecosystem
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER


class Ruby(Ecosystem):
    name = "ruby"
    sources = r".*\.(?:rb)"
    manifests = PROJECT_FOLDER + r"(?:Gemfile)"
    dependency_files = ANY_FOLDER + r"(?:Gemfile(?:\.lock)?|\.ruby-version)"
