import re

import pytest

from gcntrace.display.document import Table
from gcntrace.display.formats import latex


@pytest.mark.parametrize("count", [0, 1, 21, 22, 23, 44, 45, 100])
@pytest.mark.parametrize("has_bars", [False, True])
def test_a_long_table_has_each_row_once_and_the_headers_in_each_part(count, has_bars):
    rows = [(f"row{k}", str(k)) for k in range(count)]
    text = latex.format_document(
        "", [Table(["name", "value"], rows, "lr", [0.5] * count * has_bars)]
    )
    assert re.findall(r"(row\d+) & (\d+)", text) == rows
    assert text.count("name & value") == text.count(r"\begin{tabular}") > 0
