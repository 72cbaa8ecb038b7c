# shellcheck shell=bash
# A build folder that was kept from the base remembers its options' old defaults and the programs of targets that
# are gone. So when a build file has changed, only its objects may stay.
root=$1
changed_since() {
    git -C "$root" ls-files -z -- '*CMakeLists.txt' '*.cmake' '*meson.build' '*meson.options' '*meson_options.txt' |
        while IFS= read -rd '' file; do [[ $root/$file -nt $1 ]] && echo "$file"; done | grep -q .
}

folder=cmake-build-checks
if [[ -f $folder/CMakeCache.txt ]]; then
    if ! grep -qxF "CMAKE_CACHEFILE_DIR:INTERNAL=$PWD/$folder" "$folder/CMakeCache.txt"; then
        rm -rf "$folder" # It was copied from another path.
    elif changed_since "$folder/CMakeCache.txt"; then
        rm "$folder/CMakeCache.txt"
        find "$folder" \( -name CMakeFiles -o -name _deps \) -prune -o \
            -type f \( -perm -u+x -o -name CTestTestfile.cmake \) -exec rm {} +
    fi
fi

folder=meson-build-checks
if [[ -d $folder ]]; then
    if ! grep -qsF "\"$PWD/$folder\"" "$folder/meson-info/meson-info.json"; then
        rm -rf "$folder"
    elif changed_since "$folder/build.ninja"; then
        rm -rf "$folder/meson-private"
    fi
fi
