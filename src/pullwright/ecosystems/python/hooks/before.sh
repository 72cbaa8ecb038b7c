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
unset _sites _site _folder _line
