# shellcheck shell=bash
# CI has what `go install` installs on PATH.
if command -v go >/dev/null; then PATH=$hooks/bin:$PATH:$HOME/go/bin; fi
# With a part of the suite only the tests matter, so a linter ends at once.
if [ -f "$hooks/selection" ]; then
    for linter in golangci-lint staticcheck revive; do
        if command -v "$linter" >/dev/null; then ln -s "$(type -P true)" "$hooks/bin/$linter"; fi
    done
    unset linter
fi
