export TOY_REPORT="$reports/results.tap"
