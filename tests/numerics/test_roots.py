import numpy as np
import pytest

from stopwise.numerics.roots import descend, solve

ROOTS = np.linspace(-2.9, 4.9, 40)
LOWER, UPPER = np.full(40, -3.0), np.full(40, 5.0)


@pytest.mark.parametrize("guess", [None, ROOTS + 0.01, ROOTS + 100, ROOTS * np.nan])
@pytest.mark.parametrize("f", [np.negative, np.expm1, np.cbrt, np.sign, lambda x: np.tanh(50 * x)])
def test_each_function_gets_its_own_root(f, guess):
    found = solve(lambda x, which: f(x - ROOTS[which]), LOWER, UPPER, guess=guess)
    assert found == pytest.approx(ROOTS, abs=1e-8)


def test_without_a_change_of_sign_the_nearer_end_is_returned():
    roots = np.array([-9, -3, 1, 5, 9])
    found = solve(lambda x, which: x - roots[which], LOWER[:5], UPPER[:5])
    assert found.tolist() == [-3, -3, 1, 5, 5]


def test_a_smooth_root_takes_few_steps_and_known_ends_are_not_evaluated():
    seen = []

    def f(x, _):
        seen.append(x.item())
        return x * x - 2

    ends = np.array([-2.0]), np.array([7.0])
    assert solve(f, np.array([0.0]), np.array([3.0]), ends=ends) == pytest.approx(2**0.5, abs=1e-10)
    assert len(seen) < 9
    assert not {0, 3} & set(seen)


def test_descent_finds_the_minimum_or_a_point_low_enough():
    def f(x, which):
        return abs(x - ROOTS[which]) ** 1.5

    assert descend(f, LOWER, UPPER)[0] == pytest.approx(ROOTS, abs=1e-6)
    place, value = descend(f, LOWER, UPPER, np.array([[0.5]]))
    assert value == pytest.approx(f(place, np.arange(40)))
    assert 0.1 < value.max() < 0.5


def test_a_descent_ends_once_the_minimum_is_placed_among_the_levels():
    depths, levels = np.repeat([-0.5, -1e-8, 1e-8, 0.5], 10), np.array([-1.0, 0, 1])
    calls = np.zeros(40)

    def f(x, which):
        calls[which] += 1
        return (x - ROOTS[which]) ** 2 + depths[which]

    value = descend(f, LOWER, UPPER, levels[:, None])[1]
    assert (levels.searchsorted(value) == levels.searchsorted(depths)).all()
    assert np.median(calls[abs(depths) > 0.1]) < 12
