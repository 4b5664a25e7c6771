"""A field's type is all that its option, its design-file key and its input need."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pytest

import stopwise as sw
from stopwise.settings.fields import build, setting, settings_of, values_of
from stopwise.settings.syntax import syntax_of
from stopwise.study import design_file
from stopwise.study.design import Design

Interval = tuple[float, float]
TYPED = [
    (float, ["1/4"], 0.25),
    (int | None, ["None"], None),
    (bool, ["true"], True),
    (str | None, ["none"], "none"),
    (Literal["two-sided", "less"], ["Two Sided"], "two-sided"),
    (tuple[str, ...], ['a,"b, c"'], ("a", "b, c")),
    (tuple[str, ...], ["a", "b, c"], ("a", "b, c")),
    (Sequence[int], ["10:30:10,50"], (10, 20, 30, 50)),
    (float | Sequence[float | None] | None, ["3"], 3),
    (float | Sequence[float | None] | None, ["none,10"], (None, 10)),
    (Interval | None, ["-inf,-0.2"], (-math.inf, -0.2)),
    (Sequence[Interval | None] | None, ["none,0.2:0.8,0:inf"], (None, (0.2, 0.8), (0, math.inf))),
    (Mapping[str, float] | None, ["t=2.4, n=30"], {"t": 2.4, "n": 30}),
    (Mapping[str, Interval], ["tau=0.01:1"], {"tau": (0.01, 1)}),
    (Mapping[str, Sequence[str]], ["a=0,1", "b=x,y"], {"a": ("0", "1"), "b": ("x", "y")}),
    (float | sw.Normal, ["normal(0.5,0.1)"], sw.Normal(0.5, 0.1)),
]


@pytest.mark.parametrize(("kind", "texts", "value"), TYPED)
def test_a_value_is_typed_written_and_stored(kind, texts, value):
    syntax = syntax_of(kind)
    assert syntax.read("x", texts) == value
    assert syntax.read("x", syntax.write(value)) == value

    @dataclass(frozen=True)
    class Own(Design):
        x: kind = setting("Anything.", 7, section="own")

    document = tomllib.loads(design_file.dumps(Own(value)))
    assert design_file.values_in({"own": document["own"]}, Own.sections("")) == {"x": value}


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        (Interval, "0.1", "two ends"),
        (Interval, "nan,1", "finite"),
        (Mapping[str, float], "t=1,t=2", "'t' twice"),
        (Mapping[str, float], "2.4", "name=value"),
        (float | None, "never", "number or none"),
        (Literal["mean", "median"], "medain", "Did you mean 'median'"),
    ],
)
def test_a_slip_is_blamed_on_its_setting(kind, text, message):
    with pytest.raises(sw.InputError, match=message) as caught:
        syntax_of(kind).read("x", [text])
    assert caught.value.argument == "x"


@pytest.mark.parametrize(
    ("texts", "codes"),
    [
        (["-99,999"], ("-99", "999")),
        (["99,9", "98,9"], ("99,9", "98,9")),
        (['"99,9"', "age=98,99"], ("99,9", "age=98", "age=99")),
    ],
)
def test_missing_codes(texts, codes):
    syntax = sw.Study.settings("z")["missing"].syntax
    assert syntax.read("missing", texts) == codes == syntax.read("missing", syntax.write(codes))


def test_nested_dataclasses_are_spread():
    @dataclass(frozen=True)
    class Outer:
        power: float = setting("Power.")
        rule: sw.Rule | None = None
        note: str = field(default="")

    assert [one.name for one in settings_of(Outer)][:2] == ["power", "n_min"]
    assert build(Outer, {"power": 0.8}) == Outer(0.8)
    outer = Outer(0.8, sw.Rule(20, 40))
    assert build(Outer, values_of(outer)) == outer
    with pytest.raises(sw.InputError, match="`power` is missing"):
        build(Outer, {})
