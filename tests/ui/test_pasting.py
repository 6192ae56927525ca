import pytest

from agent.ui.pasting import split_off_cells

CELLS = '\tQ1\tQ2\r\n"North\r\nEast"\t1,200\t5\r\n\t\t\r\nSouth\t900\t\r\n'


def test_pasted_cells_become_a_file_and_the_rest_is_the_question():
    question, [upload] = split_off_cells(f"Which is larger?\n{CELLS}In Q1.", ["pasted.tsv"])
    assert (question, upload.name) == ("Which is larger?\nIn Q1.", "pasted_2.tsv")
    assert upload.open().read().decode() == CELLS.replace("\r", "")


@pytest.mark.parametrize("message", ["/pandas a\tb\nc\td", "Sum these:\n\tNorth\n\tSouth", "What is\tthe total?"])
def test_other_tabs_stay_in_the_message(message):
    assert split_off_cells(message, []) == (message, [])
