package pullwright;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.maven.eventspy.EventSpy;

/**
 * Collects the XML reports of Surefire and Failsafe as each module's tests end. It also writes a journal, in the form
 * of reports/events.py, of what they cannot say: which files and modules did not build, and whether a module's
 * tests broke off.
 */
public final class Reporter implements EventSpy {
    private static final Pattern SOURCE = Pattern.compile("(?m)^(?:file://)?(/[^\\s:\"\\\\]+\\.(?:java|kt)):");
    private static final Pattern FAILURE = Pattern.compile("<testcase [^<]*+<(?:failure|error)[ >/]");

    private final String name = UUID.randomUUID().toString();
    private final Map<String, Integer> runsStarted = new HashMap<>(); // by module
    private final Set<String> explained = new HashSet<>(); // modules whose failure has been reported
    private Path hooks;
    private Selection selection;
    private Maven request;
    private boolean complete = true;
    private boolean hasFailures; // that are in a report
    private int copied;

    @Override
    public void init(Context context) throws Exception {
        String folder = System.getProperty("pullwright.hooks", "");
        if (!folder.isEmpty()) {
            hooks = Paths.get(folder);
            Files.write(hooks.resolve("loaded"), new byte[0]);
            selection = Files.exists(hooks.resolve("classes")) ? new Selection(hooks) : null;
        }
    }

    @Override
    public synchronized void onEvent(Object event) throws Exception {
        String kind = event.getClass().getSimpleName();
        try {
            if (hooks != null && kind.endsWith("ExecutionEvent")) {
                on(new Maven(event));
            }
        } catch (Exception error) {
            complete = false;
            throw error;
        }
    }

    @Override
    public void close() {}

    private void on(Maven event) throws Exception {
        switch (event.text("getType")) {
            case "SessionStarted":
                request = event.call("getSession").call("getRequest");
                if (selection != null) {
                    selection.dropOtherModules(event.call("getSession"));
                }
                break;
            case "MojoStarted":
                started(event.call("getMojoExecution"), event.call("getProject"));
                break;
            case "MojoSucceeded":
                collect(event.call("getMojoExecution"), event.call("getProject"));
                break;
            case "MojoFailed":
                collect(event.call("getMojoExecution"), event.call("getProject"));
                failed(event.call("getMojoExecution"), event.call("getProject"), event.call("getException"));
                break;
            case "ProjectFailed":
                if (!explained.contains(event.call("getProject").text("getId"))) { // as when a plug-in is not to be had
                    request.call("setReactorFailureBehavior", "FAIL_AT_END");
                    broken(folder(event.call("getProject")), "");
                }
                break;
            case "ProjectSkipped":
                broken(folder(event.call("getProject")), "");
                break;
            case "SessionEnded":
                // Once a failure is reported, Maven exits with 0, so that whatever started it goes on.
                request.call("setReactorFailureBehavior", hasFailures ? "FAIL_NEVER" : "FAIL_AT_END");
                if (Files.exists(journal())) {
                    write("{\"complete\": " + complete + "}");
                }
                break;
            default:
        }
    }

    private void started(Maven mojo, Maven project) throws Exception {
        Maven configuration = mojo.call("getConfiguration");
        if (runsTests(mojo)) {
            write(""); // From here on, a journal without its last line is of a build that crashed.
            runsStarted.merge(project.text("getId"), 1, Integer::sum);
            for (File report : reports(mojo, project)) {
                Files.delete(report.toPath());
            }
            configuration.set("disableXmlReport", "false");
            configuration.set("skipAfterFailureCount", "0");
            if (selection != null) {
                selection.excludeOtherTests(configuration);
            }
        }
        if (selection != null && configuration.value != null) {
            configuration.set("failIfNoTests", "false");
            selection.skipIfItJudgesTheWhole(mojo.text("getArtifactId"), mojo.text("getGoal"), configuration);
        }
        if (configuration.value != null) {
            mojo.call("setConfiguration", configuration.value); // Maven 4 hands out a copy.
        }
    }

    private void collect(Maven mojo, Maven project) throws Exception {
        if (runsTests(mojo)) {
            for (File report : reports(mojo, project)) {
                Files.copy(report.toPath(), hooks.resolve("reports/" + name + "-" + ++copied + ".xml"));
                hasFailures |= FAILURE.matcher(new String(Files.readAllBytes(report.toPath()), UTF_8)).find();
            }
        }
    }

    private void failed(Maven mojo, Maven project, Maven exception) throws Exception {
        Throwable error = (Throwable) exception.value;
        boolean inTests = onlyTestsFailed(error);
        // The modules that depend on this one can still be tested if it has compiled.
        request.call("setReactorFailureBehavior", inTests ? "FAIL_NEVER" : "FAIL_AT_END");
        explained.add(project.text("getId"));
        if (inTests || runsTests(mojo)) {
            complete &= inTests && runsStarted.getOrDefault(project.text("getId"), 0) >= runsPlanned(project);
            return;
        }
        String message = "";
        for (Throwable cause = error; cause != null && message.isEmpty(); cause = cause.getCause()) {
            if (cause.getClass().getSimpleName().matches(".*Compil(e|ation)(Fail|Error).*")) {
                message = String.valueOf(cause.getMessage());
            }
        }
        broken(folder(project), message);
    }

    /** That of the topmost module would be empty, once it is given from the repository's root. */
    private static String folder(Maven project) throws Exception {
        boolean topmost = (Boolean) project.call("isExecutionRoot").value;
        return topmost ? project.text("getArtifactId") : project.text("getBasedir") + "/";
    }

    private void broken(String module, String message) throws Exception {
        List<String> names = new ArrayList<>();
        for (Matcher found = SOURCE.matcher(String.valueOf(message)); found.find(); ) {
            names.add(found.group(1));
        }
        if (names.isEmpty()) {
            names.add(module);
        }
        hasFailures = true;
        for (String each : names) {
            write("{\"test\": \"" + each + "\", \"status\": \"broken\"}");
        }
    }

    /** A test JVM that crashed or timed out leaves the rest of its tests unreported. */
    private static boolean onlyTestsFailed(Throwable error) {
        Throwable cause = error;
        while (cause.getCause() != null) {
            cause = cause.getCause();
            if (cause.getClass().getSimpleName().contains("Fork")) {
                return false;
            }
        }
        return String.valueOf(cause.getMessage()).contains("for the individual test results");
    }

    /** A failure ends its module, whose integration tests or second run of Surefire may be still to come. */
    private int runsPlanned(Maven project) throws Exception {
        String goals = " " + String.join(" ", goals(project)) + " ";
        boolean integrates = goals.matches(".* (\\S*integration-test|verify|install|deploy) .*");
        int planned = 0;
        for (Maven plugin : project.list("getBuildPlugins")) {
            String id = plugin.text("getArtifactId");
            for (Maven execution : plugin.list("getExecutions")) {
                List<?> itsGoals = (List<?>) execution.call("getGoals").value;
                String phase = execution.text("getPhase");
                boolean tests = id.equals("maven-surefire-plugin") && itsGoals.contains("test")
                        || id.equals("maven-failsafe-plugin") && itsGoals.contains("integration-test")
                        || id.equals("maven-invoker-plugin") && itsGoals.contains("run");
                boolean early = id.contains("surefire") && phase.matches("null|test");
                planned += tests && !phase.equals("none") && (early || integrates) ? 1 : 0;
            }
        }
        return planned;
    }

    private List<String> goals(Maven project) throws Exception {
        List<String> goals = new ArrayList<>();
        request.list("getGoals").forEach(goal -> goals.add(goal.value.toString()));
        if (goals.isEmpty()) {
            goals.add(project.text("getDefaultGoal").replaceAll("\\s+", " "));
        }
        return goals;
    }

    private boolean runsTests(Maven mojo) throws Exception {
        Properties given = (Properties) request.call("getUserProperties").value;
        boolean onlyBuilds = Boolean.parseBoolean(given.getProperty("skipTests", given.getProperty("maven.test.skip")));
        String goal = mojo.text("getArtifactId") + ":" + mojo.text("getGoal");
        return !onlyBuilds && goal.matches("maven-(surefire-plugin:test|failsafe-plugin:integration-test)");
    }

    private static File[] reports(Maven mojo, Maven project) throws Exception {
        Maven setting = mojo.call("getConfiguration").call("getChild", "reportsDirectory");
        String written = setting.text("getValue").replaceFirst("^null$|^\\$\\{(surefire|failsafe)\\..*", "");
        String folder = (written.isEmpty() ? setting.call("getAttribute", "default-value").value.toString() : written)
                .replace("${project.build.directory}", project.call("getBuild").text("getDirectory"));
        File[] found = Paths.get(project.text("getBasedir"))
                .resolve(folder)
                .toFile()
                .listFiles((parent, file) -> file.matches("TEST-.*\\.xml"));
        return found == null ? new File[0] : found;
    }

    private Path journal() {
        return hooks.resolve("reports/" + name + ".jsonl");
    }

    private void write(String line) throws Exception {
        Files.write(journal(), (line + "\n").getBytes(UTF_8), CREATE, APPEND);
    }
}
