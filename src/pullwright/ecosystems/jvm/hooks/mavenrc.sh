# Sourced by the `mvn` and `mvnw` scripts, in sh. It loads maven/Reporter.java into Maven's own JVM.
if [ -n "${MAVEN_PROJECTBASEDIR-}" ]; then
    MAVEN_OPTS="${MAVEN_OPTS-} -Dpullwright.hooks="  # A build that a test starts is not the check's.
else
    # Maven keeps the classes and resources of files that are gone, so each commit starts without any.
    (
        cd "$root" || exit
        built="$hooks/../../.pullwright-maven-$(git rev-parse HEAD)"
        [ -e "$built" ] || git -c core.quotePath=false ls-files -- pom.xml '*/pom.xml' | while IFS= read -r pom; do
            for made in classes test-classes generated-sources generated-test-sources maven-status; do
                [ ! -d "${pom%pom.xml}target/$made" ] || git clean -fdxq -- "${pom%pom.xml}target/$made"
            done
        done
        touch "$built"
    )

    pullwright_javac=${JAVA_HOME:+$JAVA_HOME/bin/}javac
    pullwright_classes=$HOME/.cache/pullwright-maven/$(
        { cat "$hooks"/maven/*.java; echo "$PATH ${JAVA_HOME-}"; } | cksum | cut -d' ' -f1
    )
    [ -f "$pullwright_classes/compiled" ] || {
        mkdir -p "$pullwright_classes" && cp -R "$hooks/maven/META-INF" "$pullwright_classes" &&
        "$pullwright_javac" -J-XX:TieredStopAtLevel=1 -proc:none -d "$pullwright_classes" "$hooks"/maven/*.java &&
        rm -r "$pullwright_classes/org" && touch "$pullwright_classes/compiled"
    } >/dev/null 2>&1

    MAVEN_OPTS="${MAVEN_OPTS-} -Dmaven.build.cache.enabled=false"
    MAVEN_OPTS="$MAVEN_OPTS -Ddevelocity.cache.local.enabled=false -Ddevelocity.cache.remote.enabled=false"
    [ ! -f "$pullwright_classes/compiled" ] ||
        MAVEN_OPTS="$MAVEN_OPTS -Dmaven.ext.class.path=$pullwright_classes -Dpullwright.hooks=$hooks"
fi
