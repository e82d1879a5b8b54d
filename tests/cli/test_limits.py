import pytest

import btwizard as bw

QUICK = ["--from", "2023", "--to", "2023"]
NASTY = "a\x1b[2Jb\x07\x9b\u202e"


def test_groups_count_towards_the_limit_of_signals():
    group = {"signals": {f"s{number}": {"kind": "ma"} for number in range(33)}}
    with pytest.raises(bw.WizardError, match="66 signals, with those in groups"):
        bw.compose(one=group, two=group)


@pytest.mark.parametrize(
    "text",
    [
        f"[{'signals.g.' * 2000}signals.ma]",
        f"name = {'[' * 5000}{']' * 5000}",
        f"x = {'{a=' * 300}1{'}' * 300}",
    ],
    ids=["groups", "lists", "tables"],
)
def test_deep_nesting_is_refused(cli, tmp_path, text):
    (path := tmp_path / "deep.toml").write_text(text)
    assert "nested deeper than the limit" in cli("run", path).err


def test_so_is_a_deep_key_and_a_table_that_holds_itself(cli):
    assert "nested deeper" in cli("run", "--set", f"{'a.' * 3000}b=1").err
    group = {"signals": {}}
    group["signals"]["again"] = group
    with pytest.raises(bw.WizardError, match="nested deeper"):
        bw.compose(group)


@pytest.mark.parametrize("section", ["orders", "account", "instrument", "money", "fills"])
@pytest.mark.parametrize("value", [1e308, -1e308, 1e-320, 10**30, 1e15, 1e9, 1e-8])
def test_any_number_gives_a_result_or_a_message(section, value):
    spec = bw.assemble(signals="ma", start="2023-01-01", end="2023-02-15")
    part = getattr(spec, section)
    for key in (part.rule_class().Settings if section == "money" else type(part)).model_fields:
        swaps = {"account.swap_long": 0, "account.swap_short": 0} if key.startswith("swap_") else {}
        try:
            result = bw.backtest(spec, settings={**swaps, f"{section}.{key}": value}, doubts=False)
        except bw.WizardError:
            continue
        assert abs(value) <= 1e15
        assert abs(result.statistics.net_profit) < 1e300


@pytest.mark.parametrize("command", ["run", "scores", "next", "check", "optimize"])
@pytest.mark.parametrize("mistake", ["", f'"{NASTY}" = 1'], ids=["result", "error"])
def test_no_control_character_reaches_the_terminal(cli, tmp_path, command, mistake):
    text = f'name = "{NASTY}"\n{mistake}\n[signals."{NASTY}"]\nkind = "ma"\n'
    (path := tmp_path / "s.toml").write_text(
        "".join(f"\\u{ord(c):04x}" if c in "\x1b\x07\x9b\u202e" else c for c in text)
    )
    outcome = cli(command, path, *QUICK)
    assert r"a\x1b[2Jb\x07\x9b\u202e" in (printed := outcome.out + outcome.err).replace("[2j", "[2J")
    assert printed.replace("\n", "").isprintable()
