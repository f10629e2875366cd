import sys

from phonoscope.dagster_project.terminal_tables import print_table


def test_cells_line_up_and_stay_text(capsys):
    print_table(["word", "r"], [("pãt", 0.5), ("[b]\x1b[2J", None), ("two\nlines", -12.25)])
    assert capsys.readouterr().out.splitlines() == [
        "word           r",
        "───────   ──────",
        "pãt          0.5",
        "[b] [2J     NULL",
        "two       -12.25",
        "lines",
    ]


def test_a_narrow_terminal_splits_the_table_and_no_number(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "24")
    print_table(list("abc"), [(0.123456, 0.234567, 0.345678)])
    first, second = capsys.readouterr().out.split("\n\n")
    assert first.splitlines()[2].split() == ["1", "0.123456", "0.234567"]
    assert second.splitlines()[2].split() == ["1", "0.345678"]
