# shellcheck shell=bash
# CTest under `make test`, Meson and Automake leave their reports in the build folder. Only this run's count.
[[ -s $hooks/builds ]] || return 0
find "$root" \( -name .git -o -name node_modules -o -name .venv -o -name 'test cases' \) -prune -o \
    -type f -newer "$hooks/builds" \
    \( -path '*/Testing/results.xml' -o -path '*/meson-logs/testlog*.junit.xml' -o -name '*.trs' \) -printf '%P\0' |
    (cd "$root" && xargs -0r cp --parents -t "$reports")
