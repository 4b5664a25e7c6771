import pickle
from fractions import Fraction

import numpy as np
import pytest

from stopwise.errors import InputError, broadcast_checked, choice, number, numbers, suggest, whole


@pytest.mark.parametrize("value", [3, 3.0, np.int8(3), np.float32(3), np.array(3), Fraction(3)])
def test_every_kind_of_number_becomes_a_plain_one(value):
    assert type(numbers("x", value)) is np.float64
    assert repr((number("x", value), whole("x", value))) == "(3.0, 3)"


@pytest.mark.parametrize("wrap", [float, lambda x: [0.5, x]])
@pytest.mark.parametrize("end", [0, 1])
def test_limits_are_included_unless_strict(wrap, end):
    assert np.all(numbers("x", wrap(end), 0, 1) == wrap(end))
    with pytest.raises(InputError, match=f"`x` must be above 0 and below 1, got {end}"):
        numbers("x", wrap(end), 0, 1, strict=True)


@pytest.mark.parametrize(
    ("check", "value", "limits", "message"),
    [
        (numbers, None, (), "is missing"),
        (numbers, "ten", (), "must be a number, got 'ten'"),
        (numbers, [[1], [2, 3]], (), "must be a number"),
        (numbers, 2j, (), "must be a number"),
        pytest.param(numbers, 10**400, (), "must be a number", id="past the floats"),
        (numbers, np.nan, (), "must be a finite number, got nan"),
        (numbers, [1, -np.inf], (), "must be a finite number, got -inf"),
        (numbers, [5, 1, 0], (2,), "must be at least 2, got 1"),
        (numbers, 2e6, (1, 1e6), "must be at least 1 and at most 1,000,000, got 2,000,000"),
        (number, [1, 2], (), "must be one number"),
        (number, True, (), "must be one number"),
        (whole, 10.0000001, (), "must be a whole number, got 10.0000001"),
    ],
)
def test_refusals_name_the_argument_and_the_cause(check, value, limits, message):
    with pytest.raises(InputError, match=f"`x` {message}") as caught:
        check("x", value, *limits)
    assert caught.value.argument == "x"


def test_long_input_is_cut_short():
    with pytest.raises(InputError) as caught:
        number("x", "a" * 10_000)
    assert len(str(caught.value)) < 100


def test_together_broadcasts_or_names_the_shapes():
    assert [x.shape for x in broadcast_checked(a=np.ones((2, 1)), b=np.ones(3))] == [(2, 3), (2, 3)]
    with pytest.raises(InputError, match=r"`a` \(2,\) and `b` \(3,\)"):
        broadcast_checked(a=np.ones(2), b=np.ones(3))


def test_choice_offers_the_nearest_word():
    assert choice("side", "less", ["less", "greater"]) == "less"
    with pytest.raises(InputError, match=r"Did you mean 'greater'\? Choose from: less, greater"):
        choice("side", "grater", ["less", "greater"])
    with pytest.raises(InputError, match="Unknown side"):
        choice("side", ["less"], {"less"})
    assert suggest("?", map(str, range(1000))).endswith("28, 29, ….")


def test_an_error_from_a_worker_keeps_its_argument():
    error = pickle.loads(pickle.dumps(InputError("Too low.", "n")))
    assert (str(error), error.argument) == ("Too low.", "n")
    assert isinstance(error, ValueError)
