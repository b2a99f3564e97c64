import csv

import pytest

from musicbench.errors import BadFile
from musicbench.formats.tables import read_table, write_table
from tests.helpers import write


@pytest.mark.parametrize(
    "text",
    [
        'id,bpm\n"a, b",120\n',
        "\ufeffID;BPM\r\na, b;120\r\n;\r\n",
        "My results, final\n\nbpm\tid\n120\ta, b\n\n",
        'id, bpm,\n"a, b", 120 ,\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    [row] = read_table(write(tmp_path / "t.csv", text), ["id", "bpm"])
    assert (row["id"], row["bpm"]) == ("a, b", "120")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,tempo\na,1\n", "no header line with the columns id, bpm"),
        ("id,bpm\na,120,5\n", "line 2"),
    ],
)
def test_unclear_tables_are_refused(tmp_path, text, message):
    with pytest.raises(BadFile, match=message):
        read_table(write(tmp_path / "t.csv", text), ["id", "bpm"])


def test_names_stay_text_in_a_spreadsheet_and_come_back_whole(tmp_path):
    names = ["=1+1", "-a", "@b", "'=c", "'d", 'e "f", g']
    write_table(tmp_path / "t.csv", [{"id": name, "value": -1.5} for name in names])
    cells = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))[1:]
    assert all(name[0] not in "=+-@" and value == "-1.5" for name, value in cells)
    assert [row["id"] for row in read_table(tmp_path / "t.csv", ["id"])] == names
