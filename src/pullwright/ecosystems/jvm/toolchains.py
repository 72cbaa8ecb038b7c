"""Finds, installs and selects the versions of Java, Maven and Gradle."""

import re
from collections.abc import Mapping
from pathlib import Path

from pullwright.core.repository.versions import Line
from pullwright.sandboxes.toolchains.installers import CONDA, MISE
from pullwright.sandboxes.toolchains.tools import USUAL_PARTS, Tool


class JavaTool(Tool):
    name = "java"
    title = "Java"
    program = "javac"
    mature = "21 17 25 11 8"
    conda = "openjdk"
    prefix = r"(?>(?:[a-z][a-z0-9]*+-)+)"  # a vendor
    companions = "java jar jarsigner javadoc javap jcmd jdeps jlink jmod jps jshell jstack keytool"
    others_on_path = "java"
    homes = "$SDKMAN_DIR/candidates/java/* $HOME/.jdks/* /usr/lib/jvm/*"
    parts = "bin lib conf include jmods jre release"
    layouts = {"lib/modules": parts, "jre/lib": parts}
    system_paths = "/etc/java*"
    manager_folders = {"SDKMAN_DIR": "{home}/.sdkman"}
    manager_variables = r"SDKMAN_\w+"
    version_option = "-version"
    version_pattern = r"^javac (\d+(?:[._]\d+)*)"
    installers = (MISE, *CONDA)
    mise_vendor = "temurin-"
    compatible_size = 1
    home_variable = passed_on = "JAVA_HOME"

    def numbers(self, text: str) -> Line:
        line = tuple(int(each) for each in re.split("[._]", text))
        if line[0] == 1 and len(line) > 1:
            return line[1:4] if len(line) > 3 else line[1:2]  # 1.8 is Java 8, and 1.8.0_472 is 8.0.472.
        return line[:1] if any(line[1:2]) else line[:3]  # zulu-17.50.19 is in the vendor's own numbering.

    def named_program(self, environment: Mapping[str, str]) -> Path | None:
        return Path(environment["JAVA_HOME"], "bin", self.program) if "JAVA_HOME" in environment else None


class MavenTool(Tool):
    name = conda = "maven"
    title = "Maven"
    program = aliases = "mvn"
    mature = "3"
    needs = "java"
    homes = "$SDKMAN_DIR/candidates/maven/*"
    parts = "bin boot lib conf/logging"
    layouts = {"bin/m2.conf": parts}
    system_paths = "/etc/maven/logging /etc/maven/m2.conf"
    version_pattern = r"Apache Maven (\d+\.\d+\.\d+)"


class GradleTool(Tool):
    name = program = conda = "gradle"
    title = "Gradle"
    mature = "8 9 7"
    needs = "java"
    homes = "$SDKMAN_DIR/candidates/gradle/*"
    layouts = {"lib/gradle-launcher-*": USUAL_PARTS}
    version_pattern = r"^Gradle (\d+\.\d+(?:\.\d+)?)"
    folders_in_home = {"GRADLE_USER_HOME": ".gradle"}  # Java takes the home folder from /etc/passwd, and not from HOME.
