import json

import pytest

import musicbench
from tests.helpers import cli


def test_list_prints_what_the_function_returns():
    assert json.loads(cli("list", "--json").stdout) == musicbench.list()
    shown = cli("list").stdout
    assert all(row["name"] in shown for rows in musicbench.list().values() for row in rows)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run tempo/gtzn", "Did you mean 'tempo/gtzan'"),
        ("run tempo --set lr", "KEY=VALUE"),
        ("data download gtzam", "Did you mean 'gtzan'"),
        ("data download gtzan", "Give --data"),
    ],
)
def test_bad_input_gets_one_message_and_exit_code_2(arguments, message):
    done = cli(*arguments.split(), "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and len(done.stderr.splitlines()) == 1
