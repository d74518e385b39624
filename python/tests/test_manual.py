"""The examples of the documentation, and the ways of installing that it gives."""

import os
import re
import runpy
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT


def blocks(page, language):
    found = re.findall(f"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    assert found
    return found


def test_the_worked_example_and_the_python_page(command, tmp_path):
    shutil.copytree(ROOT / "examples/offline", tmp_path, dirs_exist_ok=True)
    for block in blocks("docs/offline.md", "console"):
        for example in block.split("$ ")[1:]:
            line, shown = example.split("\n", 1)
            program, *arguments = line.split()
            if program == "python":
                runpy.run_path(arguments[0], run_name="__main__")
            else:
                assert re.fullmatch(".*".join(map(re.escape, shown.split("...\n"))), command(*arguments), re.DOTALL)
    assert (tmp_path / "offline.png").read_bytes().startswith(b"\x89PNG")

    scope = {}
    for block in blocks("docs/python.md", "python"):
        if "spark" not in block:
            exec(block, scope)  # noqa: S102


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs_outside_the_checkout_and_runs_the_readme(source, tmp_path):
    [wheel] = (ROOT / "target/wheels").glob("dsvm-*-abi3-*.whl")
    # The build then needs only dsvm's own crates compiled again.
    quick = {"CARGO_TARGET_DIR": str(ROOT / "target"), "MATURIN_PEP517_ARGS": "--profile unoptimized"}
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | quick

    def run(*arguments):
        subprocess.run(arguments, cwd=tmp_path, env=environment, check=True)

    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "--quiet", wheel if source == "wheel" else f"git+{ROOT.as_uri()}")
    run("venv/bin/python", "-c", "\n".join(blocks("README.md", "python")))


def test_the_stubs_match_the_native_module(tmp_path):
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "dsvm._native"], cwd=tmp_path, check=True)
