# Python loads start.py in two ways, since each alone has a gap. A command can replace PYTHONPATH, and a .pth file
# cannot reach an environment that the check itself makes.
export PYTHONPATH=$hooks/path${PYTHONPATH:+:$PYTHONPATH}
printf %s "$root" > "$hooks/root"
. "$hooks/places.sh"
_line="import os, sys; folder = r'''$hooks/path'''; os.path.isdir(folder) and 'pullwright_hooks' not in sys.modules"
_line+=" and (sys.path.insert(0, folder), __import__('pullwright_hooks'))"
{
    if [ ! -d "${_sites[0]}" ]; then mkdir -p "${_sites[@]}"; fi
    for _site in "${_sites[@]}"; do echo "$_line" > "$_site/pullwright.pth"; done
} 2>/dev/null
# Neither way reaches a read-only virtual environment under a replaced PYTHONPATH, so its programs get a stand-in.
mkdir "$hooks/bin"
for _line in python python3 pytest; do
    _site=$(command -v "$_line") && [[ "$_site" != "$root"/* ]] && ln -s ../launch "$hooks/bin/$_line"
done
if [ -f "$hooks/selection" ] && command -v ruff >/dev/null; then ln -s ../ruff "$hooks/bin/ruff"; fi
# Bytecode is taken for fresh if its source has the same size and second, so that of a rewritten file must go.
_stamp=$hooks/../../.pullwright-python
if [ -f "$_stamp" ]; then
    find "$root" \( -name .git -o -name node_modules -o -name site-packages \) -prune -o \
        -name '*.py' -cnewer "$_stamp" -print0 2>/dev/null | while IFS= read -rd '' _line; do
        _site=${_line##*/}
        printf '%s\0' "${_line%/*}/__pycache__/${_site%.py}".*.pyc
    done | xargs -0 rm -f --
fi
: > "$_stamp"
export PATH=$hooks/bin:$PATH
unset _stamp _sites _site _folder _line
