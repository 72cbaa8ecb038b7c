# Turns the lines `class NAME` and `file PATH` into two files that the builds read:
#   classes   an expression for the simple names of the classes to run, as in AddTest|SumTest
#   sources   the files that declare them, which tells the modules that are needed
hooks=$1
search() { git -c core.quotePath=false grep "$@" -- '*.java' '*.kt' '*.groovy' '*.scala'; }
declared() {
    while IFS= read -r path; do
        [ ! -f "$path" ] || grep -aoE '\<(class|object|interface) +[[:alnum:]_]+' -- "$path" | sed 's/.* //'
        name=${path##*/}; echo "${name%.*}"
    done
}

sed -n 's/^file //p' "$hooks/selection" > "$hooks/files"
{
    sed -n 's/^class //p' "$hooks/selection"
    declared < "$hooks/files"
    # The tests in a file also run in its subclasses, and in the suites that list it.
    sed 's|.*/||; s|\..*||' "$hooks/files" | while IFS= read -r name; do search -lwF -e "$name"; done | declared
} | grep -xE '[[:alnum:]_]+' | sort -u | paste -sd'|' > "$hooks/classes"
search -lwE "(class|object) +($(cat "$hooks/classes"))" | while IFS= read -r path; do
    echo "$PWD/$path"
done > "$hooks/sources"
