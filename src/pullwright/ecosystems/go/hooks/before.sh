# shellcheck shell=bash
# CI has what `go install` installs on PATH.
if command -v go >/dev/null; then PATH=$hooks/bin:$PATH:$HOME/go/bin; fi
