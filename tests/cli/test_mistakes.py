"""Slips that any command meets alike."""

import io
import sys
from importlib.metadata import EntryPoint

import pytest

from btwizard import plugins
from btwizard.cli import dialogue
from btwizard.cli.app import main
from tests.market.samples import days


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_name_that_starts_with_a_tilde_is_just_a_name(cli, tmp_path):
    assert "No such file: ~prices.csv" in cli("scores", "--signal", "ma", "--data", "~prices.csv").err
    assert cli("new", "~draft", "--signal", "ma").code == 0
    assert (tmp_path / "~draft.toml").is_file()


def test_a_windows_path_with_no_class_is_told_to_name_one(cli):
    assert "Name the class" in cli("scores", "--signal", r"C:\signals\mine.py").err


def test_an_output_never_replaces_the_loaded_checkpoint(cli, tmp_path):
    (saved := tmp_path / "saved").write_text("learned")
    assert "this run reads it" in cli("run", "--signal", "ma", "--load", saved, "--trades", saved).err
    assert saved.read_text() == "learned"


def test_letters_that_the_console_lacks_do_not_stop_the_output(tmp_path, monkeypatch):
    days().to_csv(tmp_path / "цены.csv")
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["next", "--signal", "ma", "--data", "цены.csv"]) == 0
    console.seek(0)
    assert "(????.csv)" in console.read()


def test_a_broken_plug_in_is_named_in_the_dialogues_list(monkeypatch, capsys):
    broken = {"broken": EntryPoint("broken", "absent_package:Rule", "btwizard.money")}
    for module in (plugins, dialogue):
        monkeypatch.setattr(module, "registered", lambda group: broken)
    dialogue._describe("money")
    assert "Cannot import absent_package" in capsys.readouterr().err
