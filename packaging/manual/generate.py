"""Usage: generate.py WARPSAN FOLDER

Writes the man page and the completions for bash and zsh from what `warpsan --help` says.
"""

from __future__ import annotations

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

# The words that an option takes, by its name.
CHOICES: dict[str, str] = {}
OPTION_NAME = r"--[a-z][a-z0-9-]*"


@dataclass
class Option:
    name: str
    value: str  # such as FILE; empty for a flag
    text: str


@dataclass
class Section:
    heading: str
    prose: str = ""  # it names options that another section describes
    options: list[Option] = field(default_factory=list)


@dataclass
class Command:
    name: str
    arguments: str
    text: str

    @property
    def runs_program(self) -> bool:
        return "PROGRAM" in self.arguments

    @property
    def takes_files(self) -> bool:
        return bool(re.sub(r"\[.*?\]", "", self.arguments).strip())

    def owns(self, section: Section) -> bool:
        owners = section.heading.partition(",")[0]
        return self.name in owners.split() or (self.runs_program and "runs a program" in owners)

    def options(self, sections: list[Section]) -> list[Option]:
        """Its sections' options, and those that they or its synopsis only name."""
        own = [section for section in sections if self.owns(section)]
        mentions = [self.arguments, *(section.heading + section.prose for section in own)]
        named = re.findall(OPTION_NAME, " ".join(mentions))
        found = [option for section in own for option in section.options]
        found += [option for s in sections for option in s.options if option.name in named]
        by_name = {option.name: option for option in reversed(found)}
        return [*reversed(list(by_name.values())), Option("--help", "", "print all options")]


def read_help(text: str) -> tuple[list[Command], list[Section]]:
    commands: list[Command] = []
    sections: list[Section] = []
    for line in text.splitlines():
        command = re.fullmatch(r"(?:usage:| ) *warpsan (\w+) +(\[options\](?: \S+)*)  +(.*)", line)
        option = re.fullmatch(rf"  ({OPTION_NAME})(?: (\S+))?  +(.*)", line)
        if command:
            commands.append(Command(*command.groups()))
        elif option:
            sections[-1].options.append(Option(*option.groups("")))
        elif line.startswith("options of "):
            sections.append(Section(line.rstrip(":")))
        elif line.startswith("   ") and sections and sections[-1].options:
            sections[-1].options[-1].text += " " + line.strip()
        elif line.startswith("  ") and sections:
            sections[-1].prose += line[1:]
        elif line.strip():
            sys.exit(f"this line of --help is no command, heading or option: {line!r}")
    return commands, sections


def roff(text: str) -> str:
    return text.replace("\\", r"\e").replace("-", r"\-").replace("~", r"\(ti")


def man_parts(commands: list[Command], sections: list[Section]) -> dict[str, list[str]]:
    synopsis = [rf"\fBwarpsan {c.name}\fR {roff(c.arguments)}" for c in commands]
    options = []
    for section in sections:
        options.append(f".SS {roff(section.heading.replace('options', 'Options', 1))}")
        options += [roff(section.prose.strip())] if section.prose else []
        for o in section.options:
            value = rf" \fI{roff(o.value)}\fR" if o.value else ""
            options += [".TP", rf"\fB{roff(o.name)}\fR{value}", roff(o.text)]
    return {
        "SYNOPSIS": ["\n.br\n".join(synopsis)],
        "COMMANDS": [f".TP\n.B {c.name}\n{roff(c.text)}" for c in commands],
        "OPTIONS": options,
    }


def bash_parts(commands: list[Command], sections: list[Section]) -> dict[str, list[str]]:
    every = [option for section in sections for option in section.options]
    values = {o.name: {"FILE": "-f", "DIR": "-d"}.get(o.value) for o in every}
    values.update({name: f"-W '{words}'" for name, words in CHOICES.items()})
    lines = []
    for c in commands:
        names = " ".join(o.name + "=" * bool(o.value) for o in c.options(sections))
        operands = "program" if c.runs_program else "files" if c.takes_files else "none"
        lines.append(f"    {c.name}) operands={operands} options='{names}' ;;")
    return {
        "COMMANDS": [" ".join(c.name for c in commands)],
        "OPTIONS": lines,
        "VALUES": [f"        {name}) source=({how}) ;;" for name, how in values.items() if how],
    }


def zsh_parts(commands: list[Command], sections: list[Section]) -> dict[str, list[str]]:
    def specification(o: Option) -> str:
        text = re.sub(r"[][:\\]", r"\\\g<0>", o.text)
        action = {"FILE": "_files", "DIR": "_files -/"}.get(o.value, " ")
        action = f"({CHOICES[o.name]})" if o.name in CHOICES else action
        return f"*{o.name}=[{text}]:{o.value}:{action}" if o.value else f"{o.name}[{text}]"

    lines = []
    for c in commands:
        words = [specification(option) for option in c.options(sections)]
        if c.runs_program:
            words.append("(-)*:: :_normal")
        elif c.takes_files:
            words.append("*:file:_files")
        listed = " \\\n        ".join(map(shlex.quote, words))
        lines.append(f"{c.name})\n    _arguments -S -A '-*' \\\n        {listed}\n    ;;")
    return {
        "COMMANDS": ["        " + shlex.quote(f"{c.name}:{c.text}") for c in commands],
        "OPTIONS": lines,
    }


def main() -> None:
    warpsan, folder = sys.argv[1:]
    usage = subprocess.check_output([warpsan, "--help"], text=True)
    version = subprocess.check_output([warpsan, "--version"], text=True).strip()
    commands, sections = read_help(usage)
    for line in subprocess.check_output([warpsan, "--list-choices"], text=True).splitlines():
        option, word = line.split()
        CHOICES[option] = f"{CHOICES.get(option, '')} {word}".lstrip()
    for template, output, parts in (
        ("warpsan.1.in", "man/man1/warpsan.1", man_parts),
        ("warpsan.bash.in", "bash-completion/completions/warpsan", bash_parts),
        ("warpsan.zsh.in", "zsh/site-functions/_warpsan", zsh_parts),
    ):
        text = Path(__file__).with_name(template).read_text().replace("@VERSION@", version)
        for name, lines in parts(commands, sections).items():
            text = text.replace(f"@{name}@", "\n".join(lines))
        path = Path(folder, output)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


if __name__ == "__main__":
    main()
