"""The console's words and drawings."""

import re
from xml.etree import ElementTree

import pytest

from app.charts.plot import Plot
from app.charts.ranks import rank_diagram
from app.console import filters, verdicts
from app.console.wording import reworded
from app.studies.schemas import Ranking, Standing
from core.evaluation.ranks import friedman

CONSOLE = {"X-Twinserve-Console": "1"}


@pytest.mark.parametrize(
    ("message", "shown", "fields"),
    [
        ("Set day_first, or write YYYY-MM-DD.", "Set “Dates”, or write YYYY-MM-DD.", ["day_first"]),
        (
            "Set header=true or header=false.",
            "Set “First row” to names or “First row” to data.",
            ["header"] * 2,
        ),
        ('"noise.levels.1" cannot be "2".', '“Levels” cannot be "2".', ["levels"]),
        ('There is no job "time". GET /jobs lists them.', 'There is no job "time".', []),
        ('Choose from "group", "header_rows", "a=1".', 'Choose from "group", "header_rows", "a=1".', []),
        ("Row 7 repeats the header (line 9 of the file).", "Line 9 repeats the header.", []),
        ('Name a "test" dataset to be sure.', "Name a “Test dataset” to be sure.", ["test"]),
        ('Label 0: There is no class "x".', 'Label 1: There is no class "x".', []),
        ("Write one, or leave the cell empty or null.", "Write one, or leave the cell empty.", []),
    ],
)
def test_a_message_takes_the_screens_words_and_leaves_users_names(message, shown, fields):
    assert reworded(message).text == shown
    assert [name for name, _ in reworded(message).fields] == fields


def test_a_refusal_is_reworded_for_the_console_only(api):
    table = "\n".join(["age,y", *(f"{row}.5,{'ab'[row % 2]}" for row in range(200)), "forty,a"])
    plain, shown = (api.post("/datasets", content=table, headers=each).json() for each in ({}, CONSOLE))

    assert "types={" in plain["detail"]
    assert re.match('Line 202, column "age".*“Type of age”', shown["detail"])
    assert ["types", "age"] in shown["fields"]


def test_numbers_are_written_as_a_file_would_have_them():
    assert [filters.cell(each) for each in (6207955.5, 1990.0, 0.1, -0.0)] == [
        "6207955.5",
        "1990",
        "0.1",
        "0",
    ]
    assert filters.figure(-0.0001) == "0.000"


@pytest.mark.parametrize(
    ("ranks", "sets", "headline"),
    [([1, 2], 20, "a wins"), ([1, 2], 2, "A tie"), ([1.5, 1.5], 1, "A tie"), ([2, 1], 1, "b comes first")],
)
def test_a_study_names_a_winner_only_where_chance_is_no_explanation(ranks, sets, headline):
    standings = [
        Standing(contender=name, accuracy=1 / rank, seconds=1, rank=rank)
        for name, rank in zip("ab", ranks, strict=True)
    ]
    test = friedman(ranks, sets) if sets > 1 else None

    assert (
        verdicts.of_ranking(Ranking(level=0, datasets=sets, standings=standings, friedman=test)).headline
        == headline
    )


def test_an_axis_of_perfect_accuracy_ends_at_100():
    assert Plot("", "", "", {"": [(0, 100), (1, 100)]}).up_labels[-1] == "100"


def test_no_text_leaves_a_drawing_that_stands_alone(page):
    names = ["fcwtelm p=0.75", "契約を継続しているお客様" * 4, "W" * 70, "<&\x01>"]
    plot = Plot(
        "title", names[1], names[2], {name: [(0, 1e-7), (12345, at)] for at, name in enumerate(names)}
    )
    for drawing in (plot.standalone(), rank_diagram(dict(zip(names, range(1, 5), strict=True)), 3.3)):
        assert names[1] in "".join(ElementTree.fromstring(drawing).itertext())
        page.set_content(drawing)
        outer, *texts = page.locator("body > svg, text").evaluate_all(
            "all => all.map(each => each.getBoundingClientRect())"
        )
        for each in texts:
            assert outer["left"] <= each["left"] <= each["right"] <= outer["right"]
            assert outer["top"] <= each["top"] <= each["bottom"] <= outer["bottom"]
