# Every Ruby process loads preload.rb, which does nothing until a test framework is loaded too.
if command -v ruby >/dev/null; then
  preload=$hooks
  # RUBYOPT has no way to quote a space.
  case $preload in *[[:space:]]*) preload=$(mktemp -d /tmp/hooks.XXXXXX)/ruby && ln -s "$hooks" "$preload" ;; esac
  printf %s "$root" >"$hooks/root"
  printf %s "-r$preload/preload.rb" >"$hooks/option"
  export RUBYOPT="${RUBYOPT:+$RUBYOPT }-r$preload/preload.rb"
  # Bootsnap takes a file of the same size and second for unchanged.
  [ ! -f "$hooks/selection" ] || export DISABLE_BOOTSNAP_COMPILE_CACHE=1
  unset preload
fi
