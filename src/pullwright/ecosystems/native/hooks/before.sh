# shellcheck shell=bash
git -C "$root" ls-files -- '*CMakeLists.txt' '*meson.build' '*Makefile.am' > "$hooks/builds"
if [[ -s $hooks/builds ]]; then
    # A wrapper for a program that is missing would make it look installed.
    for program in cmake ctest meson; do
        command -v "$program" >/dev/null || rm "$hooks/bin/$program"
    done
    unset program
    PATH=$hooks/bin:$PATH
    # Without it, a failure in one folder keeps Automake from the tests of the next.
    if grep -q 'Makefile\.am$' "$hooks/builds"; then export MAKEFLAGS="${MAKEFLAGS-} -k"; fi
    bash "$hooks/forget.sh" "$root" < "$hooks/builds"
elif grep -qs gtest GNUmakefile [Mm]akefile; then
    export GTEST_OUTPUT=${GTEST_OUTPUT:-xml:$reports/googletest/}
fi
