# MSBuild imports the files in this folder into every project, so no variable or argument is needed.
if command -v dotnet >/dev/null; then
  imports=${XDG_DATA_HOME:-$HOME/.local/share}/Microsoft/MSBuild/Current/Microsoft.Common.targets/ImportAfter
  mkdir -p "$imports"
  printf '<Project><Import Project="%s" /></Project>\n' \
    "$(printf %s "$hooks/report.targets" | sed 's/%/%25/g; s/&/%26/g; s/;/%3B/g; s/</%3C/g; s/"/%22/g')" \
    >"$imports/pullwright.targets"
  unset imports
fi
