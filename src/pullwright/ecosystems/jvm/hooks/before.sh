# Maven and Gradle each load a file from the home folder, however they are started. No variable is set.
echo "$$-$RANDOM" > "$hooks/run"
mkdir -p "${GRADLE_USER_HOME:-$HOME/.gradle}/init.d"
printf 'hooks=%q root=%q; [ ! -f "$hooks/mavenrc.sh" ] || . "$hooks/mavenrc.sh" # pullwright-hooks\n' \
    "$hooks" "$root" >> "$HOME/.mavenrc"
cat > "${GRADLE_USER_HOME:-$HOME/.gradle}/init.d/pullwright-hooks.gradle" <<END
def hooks = new File('$hooks')
if (hooks.directory && org.gradle.util.GradleVersion.current() >= org.gradle.util.GradleVersion.version('6.1')) {
    gradle.ext.pullwrightHooks = hooks
    apply from: new File(hooks, 'report.gradle')
}
END
[ ! -f "$hooks/selection" ] || (cd "$root" && bash "$hooks/select.sh" "$hooks")
