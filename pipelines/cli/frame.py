"""Typer, taught two things: groups of options that commands share, and help in sections."""

from collections import defaultdict
from collections.abc import Callable
from copy import copy
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, cleandoc, signature
from typing import Annotated, Any, get_args

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

from seqsvm.core.errors import SeqsvmError
from seqsvm.pipelines.cli.session import Session

Action = Callable[..., None]


def new_group(description: str) -> typer.Typer:
    """Return an empty group of commands."""
    return typer.Typer(
        cls=_Group,
        **_help_and_examples(description),
        no_args_is_help=True,
        rich_markup_mode=None,  # plain help starts twice as fast, and its examples can be copied
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def add_commands(group: typer.Typer, *actions: Action) -> None:
    """Make each function a command, which runs in a `Session` and takes its options too."""
    for action in actions:
        texts = _help_and_examples(action.__doc__ or "")
        group.command(cls=_Command, no_args_is_help=True, **texts)(flattened(_in_session(action)))


def flattened(action: Action) -> Action:
    """Replace each parameter that is a dataclass by its fields, which Typer takes as options."""
    parameters = signature(action).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in parameters.items() if is_dataclass(p.annotation)
    }

    @wraps(action)
    def gather(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        action(**values)

    own = [parameter for name, parameter in parameters.items() if name not in groups]
    return _signed(gather, own + [p for group in groups.values() for p in _options_of(group)])


def _options_of(group: Any) -> list[Parameter]:
    options = []
    for parameter in signature(group).parameters.values():
        kind, option = get_args(parameter.annotation)
        option = copy(option)  # other commands may list it under another heading
        option.rich_help_panel = group.heading
        options.append(parameter.replace(annotation=Annotated[kind, option]))
    return options


def _in_session(action: Action) -> Action:
    @wraps(action)
    def run(context: typer.Context, session: Session, **values: Any) -> None:
        spelled = {
            p.name: str(p.metavar) if isinstance(p, TyperArgument) else p.opts[0]
            for p in context.command.params
            if p.name
        }
        with session.after(context.obj).running(spelled):
            # An unset variable, as in --groups "$COLUMN", must not pass for an option left out.
            if empty := [name for name, value in context.params.items() if value == ""]:
                raise SeqsvmError(f"{spelled[empty[0]]} was given an empty value.")
            action(**values)

    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, annotation=kind)
        for name, kind in [("context", typer.Context), ("session", Session)]
    ]
    return _signed(run, [*signature(action).parameters.values(), *added])


def _signed(action: Any, parameters: list[Parameter]) -> Action:
    action.__signature__ = Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])
    action.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return action


def _help_and_examples(description: str) -> dict[str, Any]:
    text, heading, examples = cleandoc(description).partition("Examples:")
    return {"help": text, "epilog": heading + examples}


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Give `--test` all the files after it, lest `--test *.fasta` train on all but one."""
        valued = {name for p in self.params if not getattr(p, "is_flag", True) for name in p.opts}
        spelled: list[str] = []
        has_files = False
        for word in args:
            if (word == "-" or word[:1] != "-") and valued.isdisjoint(spelled[-1:]):
                if has_files and spelled[-2:-1] == ["--test"]:
                    spelled.append("--test")
                has_files = True
            spelled.append(word)
        return super().parse_args(ctx, spelled)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(str(p.metavar) for p in self.params if isinstance(p, TyperArgument)), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[Any]] = defaultdict(list)
        for parameter in self.get_params(ctx):
            if isinstance(parameter, TyperArgument):
                sections["Arguments"].append((parameter.metavar, parameter.help or ""))
            else:
                heading = getattr(parameter, "rich_help_panel", None) or "Options"
                sections[heading].append(parameter.get_help_record(ctx))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        formatter.write(f"\n{self.epilog}")  # not wrapped


class _Group(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(self.commands, key=lambda name: not isinstance(self.commands[name], _Group))

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        formatter.write(f"\n{self.epilog}")
