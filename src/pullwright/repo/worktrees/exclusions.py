"""Scripts that keep what is no part of a change out of the sandbox's commits.

What set-up made is in `.git/info/exclude`, and left out in silence. Build output and services' files are in
`.git/info/built`, and a report names them. The agent may edit or remove both, so the folder `$ours` has copies.
"""

NEVER_COMMITTED = (
    ".venv/ node_modules/ __pycache__/ *.pyc *.egg-info/ .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ "
    ".tox/ .nox/ .coverage .nyc_output/ .pnpm-store/"
)
AS_PATTERNS = r"sed 's/[][*?\\]/\\&/g; s|^|/|'"

# By the usual names: folders only at the root or beside a manifest, and no kind that the repository tracks.
EXCLUDE_BUILD_OUTPUT = r"""
[ -d .git/info ] || mkdir -p .git/info; : >> .git/info/served
git ls-files -z | tr '\0' '\n' | awk '
    BEGIN {
        split("dist build target _build .next .nuxt .turbo .parcel-cache .svelte-kit .gradle", names)
        split("o a so pyd class whl tsbuildinfo log eslintcache", endings)
        roots[""]
    }
    {
        count = split($0, parts, "/"); folder = ""
        for (n = 1; n < count; n++) { folder = folder parts[n] "/"; tracked[folder] }
        if (parts[count] ~ /^(package\.json|pyproject\.toml|setup\.py|Cargo\.toml|pom\.xml|build\.gradle.*)$/)
            roots[folder]
        sub(/.*\./, "", parts[count]); kinds[parts[count]]
    }
    END {
        for (root in roots) for (n in names) if (!((root names[n] "/") in tracked)) print "/" root names[n] "/"
        for (n in endings) if (!(endings[n] in kinds)) print "*." endings[n]
        print "a.out"; print "nohup.out"; print "!**/test*/**/*.log"; print "!**/*fixtures*/**"
        while ((getline line < ".git/info/served") > 0) print line
    }' > .git/info/built
git config core.excludesFile .git/info/built
"""

# A later commit may track files in a folder that set-up made. Then only what is in it now is set-up's.
NARROW_SETUP_FOLDERS = rf"""
[ ! -s .git/made ] || {{ grep '/$' .git/made || true; }} | head -n 500 | while IFS= read -r folder; do
    git --literal-pathspecs ls-files -- "$folder" | grep . >/dev/null || continue
    pattern=$(printf '%s\n' "$folder" | {AS_PATTERNS})
    ! grep -qxF -- "!$pattern" .git/info/exclude || continue
    printf '!%s\n' "$pattern" >> .git/info/exclude
    git --literal-pathspecs ls-files -z -o --directory -- "$folder" | tr '\0' '\n' | {AS_PATTERNS} >> .git/info/exclude
done
"""

# Of `.git/info/exclude`, our lines come first. These two go around whatever adds to them.
WITHOUT_THEIRS = r"""
theirs=
if [ -f "$ours/exclude" ]; then
    theirs=$(grep -vxFf "$ours/exclude" .git/info/exclude 2>/dev/null) || true
    mkdir -p .git/info; cp "$ours/exclude" .git/info/exclude
fi
"""
REMEMBER_OURS = r"""
mkdir -p "$ours"; cp .git/info/exclude .git/info/built "$ours"
[ -f "$ours/since" ] || : > "$ours/since"  # The agent has written nothing that is older.
[ -z "$theirs" ] || printf '%s\n' "$theirs" >> .git/info/exclude
"""

# While our patterns were gone, `git add -A` may have added installed packages, as if by force.
MEND_EXCLUSIONS = rf"""
if [ -f "$ours/exclude" ]; then
    text_of "$ours/exclude"; wanted=$text; text_of .git/info/exclude
    if [[ $text != "$wanted"* ]] || [ ! -f .git/info/built ]; then
        {WITHOUT_THEIRS}
        [ -z "$theirs" ] || printf '%s\n' "$theirs" >> .git/info/exclude
        if [ -f .git/info/built ]; then
            git diff-index --cached -z --name-only --diff-filter=A "$parent" | git check-ignore -z --no-index --stdin |
                git update-index -z --force-remove --stdin || true
        else  # It is a new .git, whose index knows nothing of the files that are tracked though ignored.
            cp "$ours/built" .git/info; rm -f .git/index.lock; git read-tree "$parent"
        fi
    fi
fi
"""
