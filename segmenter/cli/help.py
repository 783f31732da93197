"""The layout of `--help`, without the type names and algebra that Typer would show."""

import inspect
import re
from textwrap import dedent
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperOption


class PlainCommand(TyperCommand):
    """A command whose docstring may end with "Examples:". Those are shown last, and are never wrapped."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        description, _, examples = inspect.cleandoc(self.help or "").partition("Examples:")
        self.help = description.rstrip("\b\n ")
        self.examples = dedent(examples.replace("\b", "")).strip()

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [
            "[OPTIONS]",
            *(_argument_name(each) for each in self.params if isinstance(each, TyperArgument)),
        ]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, TyperArgument):
                sections["Arguments"].append((_argument_name(parameter), parameter.help or ""))
            elif isinstance(parameter, TyperOption) and (record := parameter.get_help_record(ctx)):
                sections["Options"].append((record[0], _option_text(parameter)))
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        if self.examples:
            with formatter.section("Examples"):
                formatter.write("".join(f"  {line}".rstrip() + "\n" for line in self.examples.splitlines()))
        super().format_epilog(ctx, formatter)


def _argument_name(argument: TyperArgument) -> str:
    name = (argument.metavar or str(argument.name).upper()).removesuffix("...") + "..." * (
        argument.nargs != 1
    )
    return name if argument.required else f"[{name}]"


def _option_text(option: TyperOption) -> str:
    sentences = [re.sub(r"\s*\[default: (.*)\]$", r" Default: \1.", option.help or "")]
    if option.required:
        sentences.append("Required.")
    elif option.show_default and not option.is_flag and option.default not in (None, (), []):
        sentences.append(f"Default: {option.default}.")
    return " ".join(sentences)
