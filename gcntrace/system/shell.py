"""What differs between the platforms' shells: quoting, and how a closed pipe is reported."""

from __future__ import annotations

import errno
import re
import shlex
import sys
from collections.abc import Iterable


def command_line(words: Iterable[str]) -> str:
    """Quote the words so that they come back unchanged when pasted into this platform's shell."""
    return " ".join(map(_for_cmd if sys.platform == "win32" else shlex.quote, words))


def _for_cmd(word: str) -> str:
    """Quote a word for cmd.exe. `subprocess.list2cmdline` would leave & | < > and ^ to act."""
    if re.fullmatch(r"[\w./:\\-]+", word):
        return word
    # Backslashes are escapes only before a quote. Unlike \", "" keeps cmd.exe inside the quotes.
    word = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    # %NAME% is expanded even inside quotes, but %"NAME"% names no variable.
    return '"' + re.sub(r"(?<=%)\w+(?=[%:(])", r'"\g<0>"', word) + '"'


def is_closed_pipe(error: OSError) -> bool:
    """Say whether a write failed because its reader left, which Windows reports as EINVAL."""
    is_windows_way = sys.platform == "win32" and error.errno == errno.EINVAL
    return isinstance(error, BrokenPipeError) or is_windows_way
