/** Which Python to run, and what to tell a user who has none with affect. */

import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

export interface Python {
  path: string;
  /** What to do if it is missing, or lacks affect. */
  remedy: string;
}

const ROOT = realpathSync(join(import.meta.dir, "../../.."));
const IS_CLONE = existsSync(join(ROOT, "pyproject.toml"));
const VENV = join(ROOT, ".venv");
const VENV_PYTHON = join(VENV, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");

/** The chosen one, or else that of the clone's own environment, or else python3. */
export function findPython(chosen?: string): Python {
  if (chosen) {
    const remedy = "Run `affect omp install`, or set OMP_EMOTIONS_PYTHON to a Python with affect.";
    return { path: chosen.replace(/^~(?=\/)/, homedir), remedy };
  }
  if (!IS_CLONE) return { path: "python3", remedy: "Run: affect omp install" };
  // Editable, so that a `git pull` updates Python's half along with this one.
  const install = `${quoted(VENV_PYTHON)} -m pip install -e ${quoted(ROOT)}`;
  return {
    path: existsSync(VENV_PYTHON) ? VENV_PYTHON : "python3",
    remedy: `With Python 3.11 or later, run: python3 -m venv ${quoted(VENV)} && ${install}`,
  };
}

function quoted(path: string): string {
  return /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", `'\\''`)}'`;
}
