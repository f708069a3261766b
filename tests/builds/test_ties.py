"""Which orders of a detector's rows are the same answer."""

import numpy as np
import pytest

from selective.builds.tolerance import Tolerance, compare

BOXES = np.arange(20, dtype=np.float32).reshape(5, 4) * 7.3
SCORES = np.array([0.9, 0.5000001, 0.5, 0.4999, 0.2], np.float32)
LABELS = np.array([3, 1, 2, 4, 1])
SAME, TIED, APART = [0, 1, 2, 3, 4], [0, 2, 1, 3, 4], [0, 1, 3, 2, 4]


@pytest.mark.parametrize(
    ("boxes", "labels", "scores", "passes"),
    [
        (TIED, TIED, SCORES, True),
        (APART, APART, SCORES, False),
        (TIED, SAME, SCORES, False),
        ([0, 1, 1, 3, 4], [0, 1, 1, 3, 4], SCORES, False),
        (TIED, TIED, SCORES[::-1], False),
        (TIED, TIED, np.ones(5, np.float32), False),
    ],
)
def test_only_whole_rows_of_equal_scores_may_swap(boxes, labels, scores, passes):
    actual, expected = [BOXES[boxes], scores, LABELS[labels]], [BOXES, scores, LABELS]
    assert (compare(actual, expected, Tolerance())[0] == []) == passes
