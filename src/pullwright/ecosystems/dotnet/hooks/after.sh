rm -f "${XDG_DATA_HOME:-$HOME/.local/share}/Microsoft/MSBuild/Current/Microsoft.Common.targets/ImportAfter/pullwright.targets"
