# shellcheck shell=bash
# A build folder that was kept from the base remembers its options' old defaults and the programs of targets that
# are gone. So when a build file has changed, only its objects may stay. The input lists the build files.
cd "$1" || exit
changed_since() {
    git ls-files -z -- '*CMakeLists.txt' '*.cmake' '*meson.build' '*meson.options' '*meson_options.txt' |
        while IFS= read -rd '' file; do [[ $file -nt $1 ]] && echo "$file"; done | grep -q .
}

while IFS= read -r file; do
    folder=$PWD/${file%CMakeLists.txt}cmake-build-checks
    if [[ -f $folder/CMakeCache.txt ]]; then
        if ! grep -qxF "CMAKE_CACHEFILE_DIR:INTERNAL=$folder" "$folder/CMakeCache.txt"; then
            rm -rf "$folder" # It was copied from another path.
        elif changed_since "$folder/CMakeCache.txt"; then
            rm "$folder/CMakeCache.txt"
            find "$folder" -type f \( -perm -u+x -o -name CTestTestfile.cmake \) \
                ! -path '*/CMakeFiles/*' ! -path '*/_deps/*' -delete
        fi
    fi

    folder=$PWD/${file%meson.build}meson-build-checks
    if [[ -d $folder ]]; then
        if ! grep -qsF "\"$folder\"" "$folder/meson-info/meson-info.json"; then
            rm -rf "$folder"
        elif changed_since "$folder/build.ninja"; then
            rm -rf "$folder/meson-private"
        fi
    fi
done
