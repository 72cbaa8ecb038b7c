# Every PHP process runs prepend.php first, which does nothing unless the process is a test runner.
if command -v php >/dev/null; then
  mkdir -p "$hooks/ini"
  printf 'auto_prepend_file="%s"\n' "$hooks/prepend.php" >"$hooks/ini/prepend.ini"
  # An empty entry stands for the folder that PHP was built to read.
  export PHP_INI_SCAN_DIR="${PHP_INI_SCAN_DIR-}:$hooks/ini"
fi
