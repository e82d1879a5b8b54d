"""Which modules an expert is made of, as far as the names of its inputs tell."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from btwizard.errors import WizardError, suggest
from btwizard.metatrader.lines import Input, read_inputs
from btwizard.metatrader.names import ADDED_INPUTS, BY_KIND, BY_NAME, ORDER_INPUTS, PREFIXES, Module
from btwizard.plugins import Group, Plugin, find_plugin
from btwizard.settings import Declaration

IGNORE, SILENT = "ignore", "silent"
MAX_INPUTS = 2_000

_GROUPS = {prefix.lower(): group for group, prefix in PREFIXES.items()}
_ORDER_NAMES = {name.lower(): name for name in ORDER_INPUTS}
# The Wizard numbers the copies of a module: Signal_0_MA_Shift, Signal_1_MA_Shift.
_MODULE_INPUT = re.compile(r"(signal|trailing|money)_(\d+_)?(.+_.+)", re.IGNORECASE)


@dataclass
class ExpertPart:
    """One module of an expert, with its inputs by parameter name."""

    group: Group
    label: str
    """As in the inputs' names, such as `MA` or `0_MA`."""
    kind: str = ""
    """The plug-in that stands for it, or IGNORE, or SILENT."""
    inputs: dict[str, Input] = field(default_factory=dict)

    @property
    def prefix(self) -> str:
        return f"{PREFIXES[self.group]}_{self.label}"

    @property
    def module(self) -> Module:
        return BY_KIND.get((self.group, self.kind.lower())) or Module(self.group, self.label, self.kind)

    def declarations(self) -> dict[str, Declaration]:
        plugin = find_plugin(self.group, self.kind, Plugin)
        return {declared.name: declared for declared in plugin.Settings.declarations()}

    def keys(self) -> dict[str, str]:
        """Our key for each parameter. Outside the Wizard's own names, `LimitIn` matches `limit_in`."""
        setting_keys = [*self.declarations(), *["weight"] * (self.group == "signals")]
        named = {key: key for key in setting_keys} | ADDED_INPUTS | dict(self.module.inputs)
        known = {_plain(name): key for name, key in named.items() if key in setting_keys}
        for parameter, given in self.inputs.items():
            if _plain(parameter) not in known:
                raise given.fault(
                    f"'{self.kind}' has no setting of that name. Supply a class that has, with --module "
                    f"{self.prefix}=file.py:Class, or leave it out with --module {given.name}={IGNORE}."
                )
        return {parameter: known[_plain(parameter)] for parameter in self.inputs}


@dataclass
class Expert:
    orders: dict[str, Input] = field(default_factory=dict)
    """By the Wizard's spelling of the name."""
    parts: list[ExpertPart] = field(default_factory=list)
    inert: list[Input] = field(default_factory=list)
    """Inputs with no bearing on trades, such as the title."""
    ignored: list[Input] = field(default_factory=list)


def read_expert(path: Path, supplied: Mapping[str, str]) -> Expert:
    """Sort a file's inputs into modules. Whatever we can't account for must be settled in `supplied`."""
    inputs = read_inputs(path)
    if not inputs:
        raise WizardError(f"{path} is empty, or has no lines of the form Name=value.")
    if len(inputs) > MAX_INPUTS:
        raise WizardError(f"{path} has {len(inputs):,} inputs; the limit is {MAX_INPUTS:,}.")
    if not any(given.name.lower() in _ORDER_NAMES for given in inputs):
        raise WizardError(
            f"{path} is not from an expert that the MQL5 Wizard made: it has no Signal_ThresholdOpen or "
            "Signal_StopLevel. That expert's rules are in its own code, which a .set file doesn't hold. "
            "Compose a strategy like it with `btwizard new`."
        )
    choices = {
        name.lower(): kind.lower() if kind.lower() in (IGNORE, SILENT) else kind
        for name, kind in supplied.items()
    }
    expert = _sort(inputs, choices)
    names = {name for part in expert.parts for name in _names(part)}
    names |= {given.name for given in expert.ignored}
    for name in supplied:
        if name.lower() not in map(str.lower, names):
            raise WizardError(f"{path} has no module '{name}'. {suggest(name, names)}")
    for part in expert.parts:
        standard = BY_NAME.get((part.group, _stem(part).lower()))
        chosen = (choices[name.lower()] for name in _names(part) if name.lower() in choices)
        part.kind = next(chosen, standard.kind if standard else "")
        if part.kind == SILENT and part.group != "signals":
            raise WizardError(f"Only a signal can be {SILENT}: use --module {part.prefix}={IGNORE}.")
    if unknown := [part for part in expert.parts if not part.kind]:
        raise WizardError("\n".join(_third_party(path, part) for part in unknown))
    return expert


def _sort(inputs: list[Input], choices: Mapping[str, str]) -> Expert:
    # A module's name may hold underscores. Every signal has a Weight, which shows where its name ends.
    weighted = (re.fullmatch(r"signal_(?:\d+_)?(.+)_weight", given.name.lower()) for given in inputs)
    stems = {found[1] for found in weighted if found} | set(choices)
    expert = Expert()
    parts: dict[tuple[Group, str], ExpertPart] = {}
    for given in inputs:
        name = given.name.lower()
        if name in _ORDER_NAMES:
            expert.orders[_ORDER_NAMES[name]] = given
        elif choices.get(name) == IGNORE:
            expert.ignored.append(given)
        elif name in ("expert_title", "expert_magicnumber") or (
            name == "expert_everytick" and given.value.lower() in ("false", "0")
        ):
            expert.inert.append(given)
        elif found := _MODULE_INPUT.fullmatch(given.name):
            group, number, rest = _GROUPS[found[1].lower()], found[2] or "", found[3]
            ends = [at for at, letter in enumerate(rest) if letter == "_"]
            end = max((at for at in ends if rest[:at].lower() in stems), default=ends[0])
            label = number + rest[:end]
            parts.setdefault((group, label.lower()), ExpertPart(group, label)).inputs[rest[end + 1 :]] = given
        else:
            raise given.fault(
                "this input is not one of the Wizard's, or asks for more than closed bars can show. "
                f"To run without whatever it does, add --module {given.name}={IGNORE}."
            )
    expert.parts = list(parts.values())
    return expert


def _stem(part: ExpertPart) -> str:
    return re.sub(r"^\d+_", "", part.label)


def _names(part: ExpertPart) -> tuple[str, ...]:
    """What `--module` may call a part, the most exact first. A bare MA is the signal, not the rule."""
    if part.group != "signals" and (part.group, part.label.lower()) in BY_NAME:
        return (part.prefix,)
    return part.prefix, part.label, _stem(part)


def _third_party(path: Path, part: ExpertPart) -> str:
    noun = {"signals": "signal module", "trailing": "trailing rule", "money": "money rule"}[part.group]
    options = {"file.py:Class": f"supply it: a class of your own, or the name of an installed {noun}"}
    if part.group == "signals":
        options[SILENT] = "count it in the vote's divisor with a score of 0, as a weight of 0 does"
        options[IGNORE] = "leave it out, which shrinks the divisor and so enlarges every vote"
    else:
        options[IGNORE] = "go without it"
    lines = [f"  --module {part.label}={kind:<15}{effect}" for kind, effect in options.items()]
    opening = (
        f"{path} uses {part.label}, a third party's {noun}. Dropping it would change the trades, so choose:"
    )
    return "\n".join([opening, *lines])


def _plain(name: str) -> str:
    return name.lower().replace("_", "")
