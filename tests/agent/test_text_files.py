"""An edit changes only the bytes that it must."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pullwright.agent.text_files import TextFile, UnknownEncoding

CZECH = "x = 1  # počet\r\n".encode("cp1250")
STRAY = "x = 1  # né ".encode() + b"\x92\n"


@pytest.mark.parametrize("data", [CZECH, STRAY])
def test_bytes_that_cannot_be_read_stay_and_nothing_is_guessed(data):
    file = TextFile(data)
    line = file.matches(file.shown)
    assert file.replaced(line, file.shown.replace("1", "2")) == data.replace(b"1", b"2")
    with pytest.raises(UnknownEncoding):
        file.replaced(file.matches("1"), "'è'")
    with pytest.raises(UnknownEncoding):
        file.rewritten(file.shown.replace("\r", "") + "é\n")


def test_writing_a_whole_file_keeps_each_lines_ending():
    assert TextFile(b"a\nb\r\n\r\nc\n\n").rewritten("a\nb\nnew\n\nc\n\n") == b"a\nb\r\nnew\r\n\r\nc\n\n"


def test_a_new_file_is_written_as_it_is_given():
    assert TextFile(b"").rewritten("\ufeffé\r\nb\nc") == "\ufeffé\r\nb\nc".encode()


@given(
    st.lists(st.sampled_from([b"a", b"\n", b"\r\n", b"\xe8", b"\xc3\xa9", b"\xff\xfe", b"\xef\xbb\xbf"])).map(b"".join)
)
def test_writing_back_what_was_read_changes_nothing(data):
    file = TextFile(data)
    if (
        "\r\r" not in file.shown
        and not file.shown.startswith("\ufeff")
        and data.count(b"\xff") < 1 + data.startswith(b"\xff")
    ):
        assert file.rewritten(file.shown.replace("\r\n", "\n")) == data


def test_lines_that_only_look_the_same_are_not_mixed_up():
    file = TextFile("Нет\nдля\n".encode("cp1251"))
    with pytest.raises(UnknownEncoding):
        file.rewritten(file.shown.partition("\n")[2])
