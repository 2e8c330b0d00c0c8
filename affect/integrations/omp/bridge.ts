/** Keeps one child running for all of omp's agents, and keeps its faults from holding them up. */

import { Child, type Listeners } from "./child.ts";
import type { Python } from "./python.ts";

/** In milliseconds: what is left of two seconds after a late timer. */
export const PATIENCE = 1_900;
/** A cold disk can make Python start slowly, and killing it would not make that faster. */
const START_LIMIT = 10_000;
const SILENT = "Python does not answer.";

interface Tool {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

/** The result of each operation. */
export interface Results {
  block: { text: string | null };
  status: { text: string };
  report: { text: string };
  reset: { text: string };
  call: { text: string; is_error: boolean };
  observe: { note: string | null; ask?: string; stop?: string };
  verdict: { note: string | null };
  goal: object;
  intervene: object;
  hear: object;
  end_session: object;
}

export class Bridge {
  /** Known from the first answer on. */
  tool?: Tool;

  readonly #spawn: () => Child;
  #child: Child;
  #revived = -Infinity;

  constructor(python: () => Python, options: string[], listeners: Listeners) {
    this.#spawn = () => new Child(python(), options, listeners);
    this.#child = this.#spawn();
    // On these signals omp's own listeners end the process without an "exit" event.
    for (const ending of ["exit", "SIGHUP", "SIGINT", "SIGTERM"]) {
      process.on(ending, () => {
        const isHealthy = this.#child.started && this.#child.silence < PATIENCE;
        this.#child[isHealthy ? "release" : "end"]("omp is exiting.");
      });
    }
  }

  /** Send a request. A child that never worked is left to `revive`, not respawned each time. */
  send<Op extends keyof Results>(op: Op, fields: object = {}): Promise<Results[Op]> {
    if (this.#child.fault && this.#child.started) this.#child = this.#spawn();
    return this.#child.request({ op, ...fields }) as Promise<Results[Op]>;
  }

  /** Wait for a reply for at most `patience` ms, and not at all if the child is already late. */
  wait<T>(reply: Promise<T>, patience = PATIENCE): Promise<T> {
    const late = Math.min(this.#child.silence, performance.now() - this.#revived);
    const limit = Math.max(0, Math.min(patience, PATIENCE - late));
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error(SILENT)), limit);
      reply.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }

  /** Replace a child that is dead or hung, and give one that is still starting another chance. */
  revive(): void {
    this.#revived = performance.now();
    const limit = this.#child.started ? PATIENCE : START_LIMIT;
    if (this.#child.silence >= limit) this.#child.end(SILENT);
    if (this.#child.fault) this.#child = this.#spawn();
  }

  /** Wait for all that was sent so far, and learn the tool. A fault is left to the next request. */
  async settle(): Promise<void> {
    const reply = this.#child.request({ op: "describe" }) as Promise<{ tool: Tool }>;
    await this.wait(reply.then(({ tool }) => void (this.tool = tool))).catch(() => {});
  }
}
