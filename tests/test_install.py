"""The package as a user gets it: in a new environment, away from the checkout."""

import os
import shutil
import subprocess

import pytest

from tests.support import ROOT, outside_data, python


def run(*command, cwd, **options):
    env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, **options)


@pytest.fixture(scope="module", params=["wheel", "git"])
def home(request, tmp_path_factory):
    """A directory whose `venv` has the package, and nothing that it does not require."""
    home = tmp_path_factory.mktemp(request.param)
    source = home / "source"
    shutil.copytree(ROOT / "affect", source / "affect")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    if request.param == "wheel":
        python("-m", "build", "--outdir", home, source)  # by way of a source distribution
        (target,) = home.glob("*.whl")
    else:
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for step in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]):
            run("git", *step, cwd=source, check=True)
        target = f"git+{source.as_uri()}"
    python("-m", "venv", home / "venv")
    run(home / "venv/bin/pip", "install", target, cwd=home, check=True)
    shutil.rmtree(source)
    return home


def test_the_demo_runs_and_the_data_files_are_there(home):
    assert "<emotions>" in run(home / "venv/bin/affect", "demo", cwd=home, check=True).stdout
    (package,) = home.glob("venv/lib/*/site-packages/affect")
    for name in ("py.typed", "integrations/omp/index.ts", "integrations/omp/package.json"):
        assert (package / name).exists()


@pytest.mark.parametrize(
    ("log", "ending"),
    [
        ("pi-long-a", "relief"),
        ("openhands-stuck", "frustration"),
        ("openhands-recovers", "relief"),
        ("openhands-smooth", "steady"),
    ],
)
def test_real_logs_replay(home, log, ending):
    path = outside_data(f"runs/{log}.jsonl")
    printed = run(home / "venv/bin/affect", "replay", path, cwd=home, check=True).stdout
    assert f"Affect:     {ending}" in printed


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("demo --plot a.png", "plot"),
        ("mcp --agent a", "mcp"),
        ("list --store postgresql://127.0.0.1:1/none", "postgres"),
    ],
)
def test_a_missing_extra_is_named(home, arguments, extra):
    done = run(home / "venv/bin/affect", *arguments.split(), cwd=home)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"agent-affect[{extra}]" in done.stderr


def test_the_extra_hear_works_with_the_versions_that_pip_chooses(tmp_path):
    python("-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", f"{ROOT}[hear]", cwd=tmp_path, check=True)
    program = "import affect; print(affect.local_reader()('Thank you so much!').name)"
    done = run(tmp_path / "venv/bin/python", "-c", program, cwd=tmp_path)
    assert done.stdout == "thanks\n", done.stderr
