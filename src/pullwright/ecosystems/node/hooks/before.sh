# Puts bin/node first on PATH, so that each Node process loads preload.cjs, even if a script replaces NODE_OPTIONS.
mkdir "$hooks/real"
for program in node bun; do
    if found=$(command -v "$program"); then ln -s "$found" "$hooks/real/$program"; else rm "$hooks/bin/$program"; fi
done
unset program found
(cd "$root" && pwd -P) > "$hooks/root"
export PATH="$hooks/bin:$PATH"
