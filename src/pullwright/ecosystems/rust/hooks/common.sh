# shellcheck shell=bash
# Shared by the three wrappers. Each run of Cargo has a folder of reports, which is named in the runner's variable.
#
# Results come from libtest's --logfile. Its JSON needs RUSTC_BOOTSTRAP, which a test that compiles code would notice.
# A report holds, in order:
#     @tests SOURCE | @docs FOLDER     the target's first source file, or the folder that rustdoc's names start from
#     test NAME                        for each test that should run
#     @results
#     ok NAME | failed NAME | ignored NAME
#     @exit CODE

runner_variable() {
    local name
    for name in "${!CARGO_TARGET_@}"; do
        [[ ${!name} = "run-and-report "* ]] && variable=$name && return
    done
}

# Tests must find nothing of ours, and a Cargo that they start must not report.
leave() {
    PATH=${PATH//"$hooks/bin:"/}
    if runner_variable; then unset "$variable"; fi
}

# The lines of the selection are `test SOURCE NAME`, `file PATH` and `docs`.
selected() { awk -v kind="$1" '$1 == kind { print $2 }' "$hooks/selection" | sort -u; }
