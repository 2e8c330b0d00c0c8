/** One Python process that answers JSON lines in order, as docs/line-protocol.md describes. */

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Python } from "./python.ts";

type Reply = ({ result: unknown } | { error: { type: string; message: string } }) & {
  warnings?: string[];
};

/** What Python says if it lacks affect or its dependencies, or is too old for them. */
const UNFIT = /No module named|Unknown option: -P|Try `python -h'/;

interface Pending {
  sent: number;
  resolve(result: unknown): void;
  reject(fault: Error): void;
}

export interface Listeners {
  /** A line that is not a reply. */
  log(line: string): void;
  /** A fault that fails no request: a bad setting, or the death of a child that had worked. */
  warn(fault: Error): void;
}

export class Child {
  /** Whether it has ever answered. */
  started = false;
  /** Why it is gone, if it is. */
  fault?: Error;

  readonly #process?: ChildProcessWithoutNullStreams;
  readonly #pending: Pending[] = [];

  constructor({ path: python, remedy }: Python, options: string[], listeners: Listeners) {
    const { log, warn } = listeners;
    // Without -P, a file in the user's project, such as json.py, would shadow a module of ours.
    const args = ["-P", "-m", "affect.integrations.bridge", ...options];
    const cannotStart = (error: Error) =>
      this.end(`cannot start ${python}: ${error.message}. ${remedy}`);
    try {
      // Detached, so that a Ctrl-C meant for omp does not reach it.
      this.#process = spawn(python, args, { detached: true, windowsHide: true });
    } catch (error) {
      cannotStart(error as Error); // ENOEXEC is thrown, while ENOENT comes as an event
      return;
    }
    // Commands such as `omp models` load extensions, and end only when nothing holds them open.
    this.#process.unref();
    for (const pipe of this.#process.stdio) (pipe as Partial<Socket> | null)?.unref?.();

    let lastWords = "";
    createInterface(this.#process.stdout).on("line", (line) => this.#receive(line, listeners));
    createInterface(this.#process.stderr).on("line", (line) => log((lastWords = line)));
    // An error event with no listener would end omp. A broken pipe is followed by "close".
    this.#process.stdin.on("error", () => {});
    this.#process.on("error", cannotStart);
    this.#process.on("close", (code, signal) => {
      if (this.fault) return;
      if (!this.started && UNFIT.test(lastWords)) {
        return void this.end(`${python} does not have affect. ${remedy}`);
      }
      const how = signal ? `was ended by ${signal}.` : `exited with code ${code}. ${lastWords}`;
      const fault = this.end(`${python} ${how}`.trim());
      if (this.started) warn(fault);
    });
  }

  /** For how many milliseconds it has owed an answer. */
  get silence(): number {
    const oldest = this.#pending[0];
    return oldest ? performance.now() - oldest.sent : 0;
  }

  request(message: object): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.fault) return reject(this.fault);
      this.#process?.stdin.write(`${JSON.stringify(message)}\n`);
      this.#pending.push({ sent: performance.now(), resolve, reject });
    });
  }

  /** Kill it and fail what it owes. The store's writes are atomic, so any moment will do. */
  end(reason: string): Error {
    this.fault ??= new Error(reason);
    this.#process?.kill("SIGKILL");
    for (const { reject } of this.#pending.splice(0)) reject(this.fault);
    return this.fault;
  }

  /** Let it end by itself, so that it can send what waits for the archive while omp goes. */
  release(reason: string): void {
    this.fault ??= new Error(reason);
    this.#process?.stdin.end();
    // A stopped process would never see its input end.
    if (process.platform !== "win32") this.#process?.kill("SIGCONT");
  }

  #receive(line: string, { log, warn }: Listeners): void {
    const reply = parse(line);
    // A wrapper script or sitecustomize.py may print too.
    if (!reply) return log(line);
    this.started = true;
    for (const warning of reply.warnings ?? []) warn(new Error(warning));
    const pending = this.#pending.shift();
    if ("result" in reply) pending?.resolve(reply.result);
    else pending?.reject(new Error(reply.error.message, { cause: reply.error.type }));
  }
}

function parse(line: string): Reply | undefined {
  try {
    const reply = JSON.parse(line);
    return "result" in reply || reply.error.message ? reply : undefined;
  } catch {
    return undefined;
  }
}
