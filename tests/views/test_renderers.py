import csv
import io
import json

import numpy as np
import pytest
from matplotlib.figure import Figure

from stopwise.views import exports, figures, html, terminal
from stopwise.views.summary import Column, Summary, Table


def everywhere(text):
    table = Table(text, [Column(text, text, [text])])
    return Summary(text, [(text, text)], [text], [table], [text])


def test_text_stays_text_on_a_terminal():
    printed = terminal.as_text(everywhere("[red]:smile:\x1b[2J"))
    assert printed.count(r"[red]:smile:\x1b[2J") == 8
    assert "\x1b" not in printed


def test_text_stays_text_in_html():
    page = html.fragment(everywhere('"><script>x</script>'))
    assert "<script>" not in page
    assert page.count("&#34;&gt;&lt;script&gt;x&lt;/script&gt;") >= 8


def test_text_stays_text_in_a_plot():
    axes = Figure().add_subplot()
    axes.plot([0, 1], label=figures.literal(r"_$\nonsense{$"))
    legend = axes.legend()
    axes.figure.savefig(io.BytesIO())  # would raise if the label were read as mathematics
    assert len(legend.get_texts()) == 1


def test_text_stays_text_in_a_spreadsheet():
    names = ["=1+1", " +A1", "@x", "-2", 'a,"b"\n']
    table = Table("", [Column("=k", "", names), Column("x", "", np.array([-0.1, 1, 2, np.nan, 3]))])
    assert list(csv.reader(io.StringIO(exports.as_csv(table)))) == [
        ["'=k", "x"],
        ["'=1+1", "-0.1"],
        ["' +A1", "1.0"],
        ["'@x", "2.0"],
        ["'-2", ""],
        ['a,"b"\n', "3.0"],
    ]


def test_json_is_strict():
    data = {"x": np.array([1.5, np.nan, np.inf]), "n": np.int64(3), "yes": np.True_}
    assert json.loads(exports.as_json(data)) == {"x": [1.5, None, None], "n": 3, "yes": True}


def test_long_tables_are_exported_whole():
    x = np.append(np.linspace(0, 1, 25_000), [np.nan, -np.inf])
    looks = np.rec.fromarrays([np.arange(x.size), x], names="n,x")
    found = json.loads(exports.as_json({"looks": looks, "none": looks[:0]}))
    assert found["looks"] == [{"n": n, "x": v if np.isfinite(v) else None} for n, v in enumerate(x)]
    assert found["none"] == []
    exported = exports.as_csv(Table("", [Column("n", "", looks.n)]))
    assert exported.split() == ["n", *map(str, range(x.size))]


def test_a_wide_table_keeps_every_digit():
    columns = [Column(f"c{k}", f"Heading {k}", [123456789.125]) for k in range(15)]
    assert terminal.as_text(Summary("", tables=[Table("", columns)])).count("123456789.125") == 15


def test_a_shortened_table_says_so():
    table = Table("Looks", [Column("n", "n", np.arange(100, 200))], shown=[0, 99])
    printed = terminal.as_text(Summary("", tables=[table]))
    assert "Looks (2 of 100 rows)" in printed
    assert printed.split()[-2:] == ["100", "199"]


@pytest.mark.parametrize(
    ("low", "high", "label"),
    [
        (-2.5, 2.5, "1/10"),
        (0, 900, "1e300"),
        (-0.4, 0.3, "1"),
        (7, 9, "3,000"),
        (8.9, 9.9, "10,000"),
        (-1.6, -1, "1/4"),
        (-40, 0, "1/1e9"),
    ],
)
def test_the_axis_of_log_bayes_factors_is_labelled_with_bayes_factors(low, high, label):
    axes = Figure().add_subplot(ylim=(low, high))
    figures.bf_axis(axes)
    labels = [text.get_text() for text in axes.get_yticklabels()]
    assert label in labels
    assert len(set(labels)) == len(labels) >= 3
