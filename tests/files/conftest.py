"""Writes a file and opens it."""

import pytest

from gradfit.files import ReadOptions, open_table, text_file


@pytest.fixture
def table(tmp_path):
    def write_and_open(content, **options):
        path = tmp_path / "data [1].csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(path, ReadOptions(**options))

    return write_and_open


@pytest.fixture
def column(table):
    def read(cells, separator=",", **options):
        text = f"id{separator}x\n" + "".join(f'{i}{separator}"{cell}"\n' for i, cell in enumerate(cells))
        return table(text, **options).read()["x"].to_list()

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text_file, "FIRST_BLOCK_CHARS", 300)
    monkeypatch.setattr(text_file, "BLOCK_CHARS", 400)
    monkeypatch.setattr(text_file, "LAST_BLOCK_CHARS", 50)
