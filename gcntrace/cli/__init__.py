"""The command line: options in, a call to the API, and errors turned into exit codes."""

from gcntrace.cli.commands import main

__all__ = ["main"]
