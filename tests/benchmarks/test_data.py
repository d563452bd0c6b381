"""The benchmarks' data: what is built, and what happens when a set is missing."""

import os
import subprocess
import sys

import pandas as pd
import pytest

from benchmarks import accuracy, harness
from benchmarks.catalogue import FILES
from benchmarks.recipes import RECIPES, SOURCES
from tests.postgres import skip_unless
from tests.samples import ROOT


def test_every_set_has_either_a_recipe_or_a_public_source():
    assert sorted([*RECIPES, *SOURCES]) == sorted(FILES)


def test_a_benchmark_with_a_set_missing_names_it_and_prints_no_mean(tmp_path, monkeypatch, capsys):
    for name in FILES.keys() - {"tae", "pima"}:
        (tmp_path / FILES[name]).parent.mkdir(exist_ok=True)
        (tmp_path / FILES[name]).touch()
    monkeypatch.setattr(sys, "argv", ["accuracy", "--data", str(tmp_path)])

    with pytest.raises(SystemExit, match="1"):
        harness.main(accuracy.unseen, accuracy.small)

    printed = capsys.readouterr().out
    assert f"Missing from {tmp_path}: unseen/tae.csv." in printed
    assert f"Missing from {tmp_path}: binary/pima.csv." in printed
    assert "|" not in printed


def test_one_command_builds_the_sets_and_names_the_sources_of_the_rest(tmp_path):
    skip_unless(os.environ.get("CI"), "It downloads five packages, so it runs only with CI set")
    command = [sys.executable, "-m", "benchmarks.build_data", tmp_path]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)

    assert all((tmp_path / file).exists() != (str(file) in printed) for file in FILES.values())
    assert "binary/qsar.csv: QSAR biodegradation, https://" in printed
    # As the UCI repository describes them.
    for name, classes in {
        "adult": {"<=50K": 37_155, ">50K": 11_687},
        "balance": {"L": 288, "R": 288},
        "cancer": {"benign": 458, "malignant": 241},
        "grid": {"unstable": 6380, "stable": 3620},
    }.items():
        assert pd.read_csv(tmp_path / FILES[name])["class"].value_counts().to_dict() == classes
