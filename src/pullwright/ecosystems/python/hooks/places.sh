# Lists in `_sites` the folders where a .pth file reaches the check's Python: those of the virtual environments
# between here and the root or, when there is none, the user's own.
_sites=() _folder=$PWD
while :; do
    for _site in "$_folder"/{.venv,venv}/lib/py*/site-packages; do
        if [ -d "$_site" ]; then _sites+=("$_site"); fi
    done
    if [[ $_folder != "$root"/* ]]; then break; fi
    _folder=${_folder%/*}
done
if [ ${#_sites[@]} = 0 ]; then _sites=("$HOME"/.local/lib/python3.{7..15}/site-packages); fi
