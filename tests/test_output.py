from pathlib import Path

import pytest

import stopwise as sw
from stopwise import output


def test_a_file_is_replaced_only_by_force(tmp_path):
    path = output.write(tmp_path / "a.txt", "first")
    path.chmod(0o600)
    with pytest.raises(sw.InputError, match="already exists"):
        output.write(path, "second")
    assert path.read_text() == "first"
    output.write(path, "third", force=True)
    assert path.read_text() == "third"
    assert path.stat().st_mode & 0o777 == 0o600
    assert list(tmp_path.iterdir()) == [path]


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    path = output.write(tmp_path / "a.txt", "first")
    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        output.write(path, "second", force=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["first"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("no/a.txt", "does not exist"), (".", "not an ordinary file"), ("x" * 300, "too long")],
)
def test_impossible_paths_are_explained(tmp_path, name, message):
    with pytest.raises(sw.InputError, match=message):
        output.write(tmp_path / name, "", force=True)
