"""The worked examples of courses and tutorials give the numbers that those print."""

import json

import numpy as np
from helpers import outside
from numpy.testing import assert_allclose


def test_every_lesson(cli, write):
    lessons = json.loads(outside("lessons.json").read_text(encoding="utf-8"))
    assert lessons
    for lesson in lessons:
        for name, text in lesson.get("files", {}).items():
            write(name, text)
        steps = [np.array(step["values"]) for step in cli.json("", *lesson["args"])["steps"]]
        assert_allclose(steps[-1], lesson["last"], atol=1e-4, err_msg=str(lesson["args"]))
        for wanted in map(np.array, lesson.get("somewhere", [])):
            assert any(x.shape == wanted.shape and np.allclose(x, wanted, atol=1e-4) for x in steps)
