"""The commands and code in the README and the manual run as they stand."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def blocks(page):
    return [
        block
        for block in BLOCK.findall(page.read_text("utf-8"))
        if block[1] or block[0] in ("python", "console")
    ]


def run_command(line, cli):
    program, *words = shlex.split(line, comments=True)
    if program == "python":
        subprocess.run([sys.executable, *words], check=True, capture_output=True)
        return
    assert program == "btwizard", line
    target = words.pop() if words[-2:-1] == [">"] else None
    outcome = cli(*(words[:-1] if target else words))
    assert outcome.code == 0, f"{line}\n{outcome.err}"
    if target:
        Path(target).write_text(outcome.out)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_page_runs(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for language, title, text in blocks(page):
        if title:
            Path(title).write_text(text, "utf-8")
        elif language == "python":
            exec(compile(text, page.name, "exec"), names)
        else:
            for line in re.findall(r"^\$ (.+)", text.replace("\\\n", " "), re.MULTILINE):
                run_command(line, cli)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_pages_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", page.read_text("utf-8"))
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_readmes_backtest_prints_what_the_readme_shows(cli):
    readme = PAGES[0].read_text("utf-8")
    options = re.search(r"run_backtest\.py (--.+)", readme)[1].split()
    shown = re.search(r"```text\n(.+?)```", readme, re.DOTALL)[1].split("...\n")
    printed = cli("run", *options).out
    assert "Net profit" in shown[0]
    assert [part for part in shown if part not in printed] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_settings_reference_is_up_to_date():
    generator = runpy.run_path(str(ROOT / "docs/make_settings.py"))
    assert generator["PAGE"].read_text("utf-8") == generator["page"]()


@pytest.mark.parametrize(("example", "words"), [("compose_signals", "Net profit"), ("own_cerebro", "SQN")])
def test_the_example_runs(example, words, capsys):
    runpy.run_path(str(ROOT / f"examples/{example}.py"), run_name="__main__")
    assert words in capsys.readouterr().out
