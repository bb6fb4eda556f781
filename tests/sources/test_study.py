"""The public face of the schedules: sides, limits and bad input."""

import math

import pytest

from poisonbound import InputError, study


def test_a_ceiling_that_is_met_is_rounded_up_and_a_floor_down():
    assert study.best_schedule(243, 2882, 5).shift == 2
    assert 2 < study.shift_ceiling(243, 2882, 5).value < 2 + 1e-12
    assert 5 - 1e-12 < study.rounds_floor(243, 2882, 2).value < 5


@pytest.mark.parametrize(("points", "gap", "floor"), [(1, 1, 1), (1, 1.1, math.inf), (2, 1.5, 2)])
def test_rounds_from_an_empty_start(points, gap, floor):
    assert study.rounds_floor(0, points, gap).value == pytest.approx(floor)


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (study.schedule_shift, (1, [2, -1]), "a round's size"),
        (study.best_schedule, (-1, 5, 2), "window"),
        (study.best_schedule, (1, 2.5, 2), "points"),
        (study.best_schedule, (1, 10**6, 1001), "rounds is past the limit"),
        (study.best_schedule, (1, 10**14, 2), "past the limit"),
        (study.shift_ceiling, (1, 5, 0), "rounds"),
        (study.rounds_floor, (1, 5, 0), "gap"),
        (study.rounds_floor, (1, 5, math.nan), "gap"),
    ],
)
def test_bad_input_names_its_cause(function, arguments, cause):
    with pytest.raises(InputError, match=cause):
        function(*arguments)
