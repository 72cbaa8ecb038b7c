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
export PATH=$hooks/bin:$PATH
unset _sites _site _folder _line
