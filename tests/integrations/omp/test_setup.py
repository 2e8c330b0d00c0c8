"""Getting the extension into omp."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import affect.integrations.omp
from tests.integrations.omp.harness import bun, node_modules, write_script
from tests.integrations.omp.model_server import call
from tests.support import ROOT

pytestmark = pytest.mark.omp

SOURCE = Path(affect.integrations.omp.__file__).parent


def test_smoke(omp):
    omp.model.script.append(call("emotions", action="inspect"))
    done = omp.run(*omp.command("-p", "Call the emotions tool with action inspect."))
    first, second = omp.model.requests
    assert done.stdout == "Done.\n"
    assert "omp-emotions" not in done.stderr
    assert "emotions" in first.tools
    assert second.tool_results == [omp.emotions().call({"action": "inspect"}).text]
    assert not omp.state_directory.exists()


def test_install_list_and_disable(omp):
    """One command is enough, although the Python on omp's PATH has never heard of us."""
    assert omp.run("sh", "-c", "python3 -c 'import affect'", check=False).returncode != 0
    omp.affect("omp", "install")
    [plugin] = json.loads(omp.run("omp", "plugin", "list", "--json").stdout)["npm"]
    assert (plugin["name"], plugin["enabled"]) == ("omp-emotions", True)

    omp.run(*omp.command("-p", "Hello.", extension=False))
    omp.run("omp", "plugin", "disable", "omp-emotions")
    omp.run(*omp.command("-p", "Hello.", extension=False))
    enabled, disabled = omp.model.requests
    assert ("emotions" in enabled.tools, len(enabled.blocks)) == (True, 1)
    assert ("emotions" in disabled.tools, len(disabled.blocks)) == (False, 0)


def test_other_commands_of_omp_still_end(omp):
    omp.affect("omp", "install")
    assert "m1" in omp.run("omp", "models").stdout


def test_linked_and_given_with_e_is_one_extension(omp):
    omp.run("omp", "plugin", "link", omp.extension)
    with omp.rpc("-e", omp.extension, extension=False) as session:
        session.wait_for_extension()
        first, _ = session.prompt("Build it.", call("bash", command="false"))
        assert len(session.children()) == 1
        assert "Open episodes" in session.slash("/feelings")
        assert len(session.notices) == 1
    assert len(first.blocks) == 1
    assert [t["function"]["name"] for t in first.body["tools"]].count("emotions") == 1
    assert [episode.occurrences for episode in omp.emotions().state().episodes] == [1]


def test_the_package_directory_runs_on_python3(omp):
    """A file in the user's project shadows no module, and a wrapper may print what it likes."""
    (omp.project / "json.py").write_text("raise SystemExit('shadowed')")
    wrapper = f'echo Welcome; echo "{{}}"; exec {shlex.quote(sys.executable)} "$@"'
    write_script(omp.program.with_name("python3"), wrapper)
    copy = shutil.copytree(SOURCE, omp.home / "site-packages/affect/integrations/omp")
    omp.run(*omp.command("-e", copy, "--tools", "read,emotions", "-p", "Hi.", extension=False))
    [request] = omp.model.requests
    assert ("emotions" in request.tools, len(request.blocks)) == (True, 1)


def test_a_clone_can_be_linked_or_given_and_says_what_to_run(omp, tmp_path):
    clone = tmp_path / "a clone"
    shutil.copytree(SOURCE, clone / SOURCE.relative_to(ROOT))
    for name in ("package.json", "pyproject.toml"):
        shutil.copy(ROOT / name, clone)
    done = omp.run(*omp.command("-e", clone, "-p", "Hello.", extension=False))
    [complaint] = [line for line in done.stderr.splitlines() if "omp-emotions" in line]
    python = clone / ".venv/bin/python"
    assert shlex.split(complaint.partition("run: ")[2]) == [
        *("python3", "-m", "venv", str(clone / ".venv"), "&&"),
        *(str(python), "-m", "pip", "install", "-e", str(clone)),
    ]
    assert done.stdout == "Done.\n"

    write_script(python, f'exec {shlex.quote(sys.executable)} "$@"')
    omp.run("omp", "plugin", "link", clone)
    with omp.rpc(extension=False) as session:
        session.wait_for_extension()
        [request] = session.prompt("Hello.")
    assert ("emotions" in request.tools, len(request.blocks)) == (True, 1)


def test_types(omp):
    """The extension agrees with the types that omp ships."""
    options = {
        "strict": True,
        "noEmit": True,
        "noUnusedLocals": True,
        "skipLibCheck": True,
        "target": "esnext",
        "module": "preserve",
        "allowImportingTsExtensions": True,
        "types": ["bun"],
    }
    (omp.project / "tsconfig.json").write_text(json.dumps({"compilerOptions": options}))
    (omp.project / "node_modules").symlink_to(node_modules())
    for source in SOURCE.glob("*.ts"):
        (omp.project / source.name).write_bytes(source.read_bytes())
    (omp.project / "wrong.ts").write_text(
        'import type { ExtensionAPI } from "@oh-my-pi/pi-coding-agent";\n'
        "// @ts-expect-error: if omp's types were not found, anything would pass\n"
        'export default (pi: ExtensionAPI) => pi.on("no_such_event", () => {});\n'
    )
    done = omp.run(bun(), "--no-install", "node_modules/typescript/lib/tsc.js", check=False)
    assert (done.returncode, done.stdout) == (0, "")
