package pullwright;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Narrows a build to some test classes. It only excludes: -Dtest would also run what the POM leaves out. */
final class Selection {
    private static final String JUDGES_THE_WHOLE =
            "(jacoco|cobertura|kover|scoverage|clover|spotless|checkstyle|pmd|spotbugs|rat|license|fmt|formatter"
                    + "|ktlint|detekt|japicmp|revapi|animal-sniffer|javadoc|enforcer|sortpom|impsort|forbiddenapis|modernizer)";

    private final String classes;
    private final List<String> sources;

    Selection(Path hooks) throws Exception {
        classes = String.join("", Files.readAllLines(hooks.resolve("classes")));
        sources = Files.readAllLines(hooks.resolve("sources"));
    }

    /** Keeps the modules that hold a selected class, and those that they depend on. */
    void dropOtherModules(Maven session) throws Exception {
        Set<Object> needed = new HashSet<>();
        for (Maven project : session.list("getProjects")) {
            String folder = project.text("getBasedir") + "/";
            if (sources.stream().anyMatch(source -> source.startsWith(folder))) {
                needed.add(project.value);
                session.call("getProjectDependencyGraph")
                        .list("getUpstreamProjects", project.value, true)
                        .forEach(upstream -> needed.add(upstream.value));
            }
        }
        // A parallel build follows the whole graph, whatever the list holds.
        if (!needed.isEmpty() && !(Boolean) session.call("isParallel").value) {
            List<Object> projects = new ArrayList<>((List<?>) session.call("getProjects").value);
            projects.retainAll(needed);
            session.call("setProjects", projects);
        }
    }

    void excludeOtherTests(Maven configuration) throws Exception {
        if (configuration.call("getChild", "excludes").value == null) {
            configuration.add("excludes", "");
        }
        Maven excludes = configuration.call("getChild", "excludes");
        if (excludes.text("getChildCount").equals("0")) {
            if (!excludes.text("getValue").matches("|null|\\$\\{.*")) {
                return; // The POM gives them as one string.
            }
            excludes.add("exclude", "**/*$*"); // Surefire's default, which any other replaces
        }
        // Surefire forbids the `!` of a negative look-ahead. A selected class leaves nothing for the final `.+`.
        excludes.add("exclude", "%regex[((.*/)?(" + classes + ")[$.][^/]*$)?+.+]");
    }

    /** Coverage thresholds cannot be met by a part of the suite, and linters have had their say on the whole. */
    void skipIfItJudgesTheWhole(String plugin, String goal, Maven configuration) throws Exception {
        // Surefire's arguments often name a property that JaCoCo's agent sets.
        if (plugin.matches("(.*-)?" + JUDGES_THE_WHOLE + "(-.*)?") && goal.matches(".*(check|verify|validate|enforce|report|jar).*")) {
            configuration.set("skip", "true");
        }
    }
}
