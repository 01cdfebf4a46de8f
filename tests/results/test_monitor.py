import csv
import io
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from stable_baselines3.common.monitor import ResultsWriter

from zoo.errors import BadInput
from zoo.results import monitor

HEAD = '#{"t_start": 1614619328.5, "env_id": "Fetch-v4"}\nr,l,t,is_success\r\n'
CLEAN = HEAD + "-50.25,50,2.75,False\r\n-1234.5,1200,113.5,True\r\n"
COLUMNS = {"r": [-50.25, -1234.5], "l": [50, 1200], "t": [2.75, 113.5], "is_success": [0, 1]}


def read(content):
    path = Path("0.monitor.csv")
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    columns = monitor.read_monitor(path, ["is_success"]).columns
    return {name: values.tolist() for name, values in columns.items()}


def saved_again(text, separator, decimal_mark=".", quoting=csv.QUOTE_MINIMAL, line_end="\r\n"):
    rows = list(csv.reader(text.splitlines()))
    rows[2:] = [[cell.replace(".", decimal_mark).upper() for cell in row] for row in rows[2:]]
    saved = io.StringIO()
    writer = csv.writer(saved, delimiter=separator, quoting=quoting, lineterminator=line_end)
    writer.writerows(row + [""] * (5 - len(row)) for row in rows)
    return saved.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN + "\n ,,\n\0\0",
        saved_again(CLEAN, ";", ",").encode("utf-8-sig"),
        saved_again(CLEAN, "\t").encode("utf-16"),
        "sep=;\n" + saved_again(CLEAN, ";").replace("r;l;t", "R ; L ; T"),
        CLEAN.replace("-", "\N{MINUS SIGN}").partition("\n")[2],
    ],
)
def test_files_read_as_people_save_them(content):
    assert read(content) == COLUMNS


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rewards=st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t"),
    decimal_mark=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_rewards_survive_a_spreadsheet(rewards, separator, decimal_mark, quoting, line_end):
    text = HEAD + "".join(f"{reward},7,{i}.5,1.0\n" for i, reward in enumerate(rewards))
    assert read(saved_again(text, separator, decimal_mark, quoting, line_end))["r"] == rewards


def test_a_file_cut_anywhere_gives_its_whole_episodes():
    for size in range(len(CLEAN)):
        whole = CLEAN[:size].count("False") + CLEAN[:size].count("True")
        assert read(CLEAN[:size])["r"] == COLUMNS["r"][:whole], CLEAN[:size]


def test_a_cut_time_is_not_taken_for_an_earlier_one():
    assert read("r,l,t\n1,5,98.5\n2,5,10")["t"] == [98.5]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1.5,5\n2.5,5,2.0\n", "line 2 has 2 cells where the header has 3"),
        ("1,5,5,1,0\n", "line 2 has 5 cells"),
        ("1.5,5,1.0\nTotal,5,1.0\n", "line 3 has 'Total' in the column r"),
        ('1.5,5,1.0\n"1,234",5,2.0\n', "line 3 has '1,234' in the column r"),
        ("-979.669.717,5,1.0\n", "thousands separator"),
        ("1.5,1.000,1.0\n", "line 2 has '1.000' in the column l"),
        ("1.5,-5,1.0\n", "'-5' in the column l"),
        (",5,1.0\n", "'' in the column r"),
    ],
)
def test_what_is_ambiguous_is_refused_by_its_line(rows, message):
    with pytest.raises(BadInput, match=message):
        read(f"r,l,t\n{rows}")


@pytest.mark.parametrize("episodes", range(8, 16))
def test_a_file_that_two_envs_wrote_at_once_is_named_as_such(episodes, caplog):
    writers = [ResultsWriter("monitor.csv", {"t_start": 1.5}) for _ in range(2)]
    for episode in range(episodes):
        writers[0].write_row({"r": -1234.56789 * episode, "l": 200, "t": episode + 0.123456})
        writers[1].write_row({"r": 9.0, "l": 9, "t": episode + 0.5})
    for writer in writers:
        writer.close()
    try:
        monitor.read_monitor(Path("monitor.csv"))
    except BadInput as error:
        assert "two envs write to one monitor file" in str(error)
    else:  # the longer file's tail happened to begin at a line
        assert "two envs write to one monitor file" in caplog.text


def test_a_lost_header_and_a_huge_file_are_refused(monkeypatch):
    with pytest.raises(BadInput, match="no header line"):
        read("1.5,5,1.0\n")
    monkeypatch.setattr(monitor, "MAX_BYTES", 10)
    with pytest.raises(BadInput, match="over the limit"):
        read(CLEAN)
