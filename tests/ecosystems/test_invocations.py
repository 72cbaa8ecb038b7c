import pytest

from pullwright.ecosystems.go import Go
from pullwright.ecosystems.invocations import Invocation, joined
from pullwright.ecosystems.native import Native
from pullwright.ecosystems.rust import Rust
from tests.ecosystems.hooked import files


@pytest.mark.parametrize(
    ("ecosystem", "command"),
    [
        (Go(), "go test -race $(go list ./... | grep -v /vendor/)"),
        (Go(), "go test `go list ./...`"),
        (Go(), "go test -run 'Test.*$' ./..."),
        (Rust(), 'cargo test --features "$(cat "features.txt")"'),
        (Native(), 'make -j$(nproc) test PREFIX="$PWD"/out'),
        (Native(), "bats test/*.bats"),
    ],
)
def test_what_the_shell_expands_in_ci_it_expands_here(ecosystem, command):
    assert [step.command for step in ecosystem.steps(command, files({}))] == [command]


def test_an_actions_input_is_not_expanded():
    (step,) = Rust().action("actions-rs/cargo", {"command": "test", "args": "$(date)"}, files({}))
    assert step.command == "cargo test '$(date)'"


def test_other_words_are_quoted_anew():
    assert joined(Invocation.of('make "a b" "c" ""').words) == "make 'a b' c ''"


def test_an_open_quote_leaves_no_words():
    assert Invocation.of("make 'a").words == ()
