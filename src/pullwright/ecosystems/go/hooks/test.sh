# shellcheck shell=bash
# Runs `go test` with the arguments in "$@", keeps its JSON, and prints what it would have printed.
takes_a_value='^(asmflags|bench|benchtime|blockprofile|blockprofilerate|buildmode|compiler|count|covermode|coverpkg'
takes_a_value+='|coverprofile|cpu|cpuprofile|exec|gccgoflags|gcflags|installsuffix|ldflags|memprofile|memprofilerate'
takes_a_value+='|mod|modfile|mutexprofile|mutexprofilefraction|o|outputdir|overlay|p|parallel|pgo|pkgdir|run|shuffle'
takes_a_value+='|skip|tags|timeout|toolexec|trace|vet)$'
stands_alone='^(a|asan|benchmem|buildvcs|cover|fullpath|json|linkshared|modcacherw|msan|race|short|trimpath|v|work|x)$'

original=("$@") flags=() packages=() for_listing=() given=" "
while (($#)); do
    name=${1#-}; name=${name#-}; name=${name%%=*}; name=${name#test.}; width=1
    if [[ $1 != -* ]]; then
        packages+=("$1")
    elif [[ $name =~ ^(c|n|h|help|list|fuzz)$ ]]; then
        exec go test "${original[@]}"
    elif [[ $name =~ $takes_a_value || $name =~ $stands_alone ]]; then
        [[ $1 != *=* && $name =~ $takes_a_value && $# -gt 1 ]] && width=2
        [[ $name =~ ^(tags|mod|modfile|race)$ ]] && for_listing+=("${@:1:width}")
        flags+=("${@:1:width}")
        [[ $1 = *=false ]] || given+="$name "
    elif [[ $name != failfast ]]; then
        break # The rest is for the test binary.
    fi
    shift $width
done

# A result from the cache may rest on files that Go does not track.
[[ $given = *" count "* ]] || flags+=(-count=1)
[[ $given = *" json "* ]] || flags+=(-json)

# The selection's lines are `test PACKAGE NAME`, and `folder PATH` for a whole package.
if [[ -f $hooks/selection && ${packages[*]} != *.go ]] &&
    listed=$(go list -e -find "${for_listing[@]}" -f '{{.ImportPath}} {{.Dir}}' "${packages[@]}" 2>/dev/null); then
    [[ $given = *" vet "* ]] || flags+=(-vet=off)
    root=$(git rev-parse --show-toplevel) packages=()
    while read -r package folder; do
        if grep -qF "test $package " "$hooks/selection" || grep -qxF "folder .${folder#"$root"}" "$hooks/selection"; then
            packages+=("$package")
        fi
    done <<< "$listed"
    ((${#packages[@]})) || exit 0
    # A second -run would replace the command's own, and so run what that leaves out.
    if [[ "$given $* $GOFLAGS" != *[\ .-]run[\ =]* ]] && ! grep -q '^folder ' "$hooks/selection"; then
        flags+=("-run=^($(cut -d ' ' -f 3 "$hooks/selection" | sort -u | paste -sd '|'))\$")
    fi
fi

show() {
    if [[ $given = *" json "* ]]; then cat; return; fi
    # Without this option mawk waits for a full buffer, and the log of a test that hangs would be empty.
    local unbuffered=()
    [[ $(awk -W version 2>&1 < /dev/null) = mawk* ]] && unbuffered=(-W interactive)
    awk "${unbuffered[@]}" -v verbose="$([[ $given = *" v "* ]] && echo 1)" -f "$hooks/show.awk"
}

report=$(mktemp "$hooks/reports/XXXXXX.json")
go test "${flags[@]}" "${packages[@]}" "$@" | tee "$report" | show
status=${PIPESTATUS[0]}
echo "{\"Action\": \"exit\", \"Code\": $status}" >> "$report"
# Whatever started it goes on. The report fails the check.
if grep -q '"Action":"fail"' "$report"; then exit 0; fi
exit "$status"
