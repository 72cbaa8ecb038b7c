# shellcheck shell=bash
if command -v cargo >/dev/null; then PATH=$hooks/bin:$PATH:$HOME/.cargo/bin; fi
