"""What surrounds every command: its resources, its notes, and the ways in which it can end."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Annotated, ClassVar, Literal

from typer import Exit, Option

from seqsvm.core.errors import SeqsvmError
from seqsvm.pipelines.cli.blame import with_options
from seqsvm.pipelines.cli.terminal import reporting

_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


@dataclass(frozen=True)
class Session:
    """The options that every command takes, before or after its name."""

    heading: ClassVar = "Running"

    quiet: Annotated[
        bool, Option("--quiet", "-q", help="Show no notes or progress, only warnings and errors.")
    ] = False
    threads: Annotated[
        int | None, Option(metavar="N", help="Threads to use. By default, all cores.")
    ] = None
    memory: Annotated[
        str | None,
        Option(metavar="SIZE", help="The budget, such as 8GB. By default, half of the machine's."),
    ] = None
    backend: Annotated[
        Literal["auto", "cpu", "cuda"] | None,
        Option(help="Where alignment kernels are computed. By default, auto."),
    ] = None
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the work over this Dask cluster.")
    ] = None

    def after(self, earlier: "Session") -> "Session":
        """Fill in what was not given from the options that came before the command's name."""
        given = asdict(self).items()
        return replace(earlier, **{k: v for k, v in given if v is not None and v is not False})

    @contextmanager
    def running(self, options: Mapping[str, str]) -> Iterator[None]:
        """Apply the settings, and turn whatever users can cause into a message and a status.

        `options` is how each parameter is spelled on the command line.
        """
        try:
            with reporting(self.quiet), self._resources():
                yield
        except (SeqsvmError, ModuleNotFoundError) as error:
            raise _failure(with_options(str(error), options)) from None
        except MemoryError as error:
            raise _failure(f"Out of memory. Set a lower --memory. {error}") from None
        except KeyboardInterrupt:
            raise Exit(_INTERRUPTED) from None
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes on exit
            raise Exit(_PIPE_CLOSED) from None

    @contextmanager
    def _resources(self) -> Iterator[None]:
        from seqsvm.core.config import config

        with ExitStack() as stack:
            stack.enter_context(
                config(n_jobs=self.threads, memory=self.memory, backend=self.backend)
            )
            if self.scheduler:
                from seqsvm.core.cluster import dask_executor

                executor = stack.enter_context(dask_executor(self.scheduler))
                stack.enter_context(config(executor=executor))
            yield


def _failure(message: str) -> Exit:
    print(f"Error: {message}".strip(), file=sys.stderr)
    return Exit(1)
