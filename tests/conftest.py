import json
import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from helpers import SAMPLES

from gcntrace.cli import main


def pytest_configure():
    """The workers of -n inherit this. They fill the cores, so more threads would only wait."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def samples(tmp_path):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def write():
    def write_file(name, content):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write_file


class Program:
    """The command line, run in this process. A traceback fails the test."""

    def run(self, line, *more, code=0, stdin=None):
        arguments = [*line.split(), *map(str, more)]
        result = CliRunner().invoke(
            main, arguments, stdin, catch_exceptions=False, prog_name="gcntrace"
        )
        assert code is None or result.exit_code == code, result.output
        return result

    def __call__(self, line, *more, **options):
        return self.run(line, *more, **options).stdout

    def prose(self, line, *more, **options):
        """The output with its line breaks undone."""
        return " ".join(self(line, *more, **options).split())

    def json(self, line, *more, **options):
        return json.loads(self(line, *more, "--format", "json", **options))

    def error(self, line, *more, **options):
        result = self.run(line, *more, code=2, **options)
        assert result.stdout == ""
        assert result.stderr.count("\n") == 1
        return result.stderr


@pytest.fixture
def cli():
    return Program()
