if [ -f "$HOME/.mavenrc" ]; then
    kept=$(grep -v '# pullwright-hooks$' "$HOME/.mavenrc"); printf '%s\n' "$kept" > "$HOME/.mavenrc"; unset kept
fi
rm -f "${GRADLE_USER_HOME:-$HOME/.gradle}/init.d/pullwright-hooks.gradle"

# A build that did not load our code, as with sbt, Ant or an old Gradle, may still have written reports during the
# check. Its exit code then tells whether it reached every test.
[ -f "$hooks/loaded" ] || (
    find "$root" \( -name .git -o -name node_modules -o -name .venv \) -prune -o -type f -name 'TEST-*.xml' \
        \( -path '*/surefire-reports/*' -o -path '*/failsafe-reports/*' -o -path '*/test-re[sp]*s/*' \) \
        ! -path '*/junitreports/*' -newer "$hooks/run" -print0 |
    while IFS= read -rd '' report; do
        cp -- "$report" "$reports/found-$((++number)).xml"
    done
)
