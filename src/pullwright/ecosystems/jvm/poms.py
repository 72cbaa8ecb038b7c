"""Reads Maven's pom.xml, as far as the repository's own files tell."""

import contextlib
import re
from xml.etree.ElementTree import Element

from pullwright.core.repository.files import Files
from pullwright.ecosystems.reports.junit import parse_xml


class Pom:
    """One that cannot be parsed reads as an empty one."""

    def __init__(self, text: str) -> None:
        root = parse_xml(re.sub(r"<\?xml[^>]{0,200}>|<!DOCTYPE \w{1,20}>", "", text).encode())
        self.root = Element("project") if root is None else root
        for element in self.root.iter():
            element.tag = element.tag.rpartition("}")[2]

    def values(self, path: str) -> list[str]:
        """With the properties that it sets filled in."""
        return [self._filled(element.text or "") for element in self.root.iterfind(path)]

    def plugins(self, name: str, *, within: str = ".//") -> list[Element]:
        """Those whose artifactId matches."""
        found = self.root.iterfind(f"{within}plugin")
        return [each for each in found if re.fullmatch(name, each.findtext("artifactId", "").strip())]

    def _filled(self, text: str) -> str:
        for _ in range(3):
            if not (name := re.search(r"\$\{([\w.-]+)\}", text)):
                break
            with contextlib.suppress(StopIteration):
                value = next(each.text for each in self.root.iterfind("properties/*") if each.tag == name[1])
                text = text.replace(name[0], (value or "").strip(), 1)
        return text.strip()


def pom_of(files: Files) -> Pom:
    return Pom(files.text("pom.xml"))
