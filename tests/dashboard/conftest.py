import functools

import jinja2
import pytest


@pytest.fixture(scope="session")
def compiled_templates(tmp_path_factory):
    return jinja2.FileSystemBytecodeCache(str(tmp_path_factory.mktemp("templates")))


@pytest.fixture(autouse=True)
def compile_once(monkeypatch, compiled_templates):
    """Compiling the templates takes longer than all the rest of a small page."""
    cached = functools.partial(jinja2.Environment, bytecode_cache=compiled_templates)
    monkeypatch.setattr(jinja2, "Environment", cached)
