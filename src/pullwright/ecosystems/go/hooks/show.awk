# Turns the events of `go test -json` back into its usual output. Unless `verbose`, only failing tests are shown.

function field(name,    start) {
    if (!(start = index($0, "\"" name "\":\""))) return ""
    text = substr($0, start + length(name) + 4)
    gsub(/\\\\/, "\001", text); gsub(/\\"/, "\002", text)
    text = substr(text, 1, index(text, "\"") - 1)
    gsub(/\\n/, "\n", text); gsub(/\\t/, "\t", text); gsub(/\\r/, "", text); gsub(/\\u001b/, "\033", text)
    gsub(/\\u003c/, "<", text); gsub(/\\u003e/, ">", text); gsub(/\\u0026/, "\\&", text); gsub(/\002/, "\"", text)
    count = split(text, parts, "\001"); text = parts[1]
    for (n = 2; n <= count; n++) text = text "\\" parts[n]
    return text
}

function release(test, show,    line) {
    for (line = 1; line <= lines[test]; line++) {
        if (show) printf "%s", held[test, line]
        delete held[test, line]
    }
    delete lines[test]
}

!/^\{/ { print; next }
{
    action = field("Action"); name = field("Test"); output = field("Output"); package = field("Package")
    if (verbose || name == "") {
        # What is still held when a package ends is of tests that crashed or timed out.
        if (output ~ /^FAIL\t/) for (test in lines) if (index(test, package " ") == 1) release(test, 1)
        if (verbose || output != "PASS\n") printf "%s", output
    } else if (action == "output") {
        if (output !~ /^=== /) held[package " " name, ++lines[package " " name]] = output
    } else if (action ~ /^(pass|skip|fail)$/) {
        release(package " " name, action == "fail")
    }
}
END { for (test in lines) release(test, 1) }
