/** What all the agents of one omp process share: the settings, Python, and a way to the user. */

import type { ExtensionAPI, ExtensionContext } from "@oh-my-pi/pi-coding-agent";
import { Bridge } from "./bridge.ts";
import { PLUGIN } from "./prompt.ts";
import { findPython } from "./python.ts";
import { readSettings, type Settings } from "./settings.ts";

export class Shared {
  readonly bridge: Bridge;
  /** For each of omp's sessions, the one copy of the extension that serves it. */
  readonly owners = new WeakMap<object, ExtensionAPI>();
  /** For each subagent's id, the function that ends its session. */
  readonly subagents = new Map<string, () => void>();
  readonly settings: Settings;
  readonly #told = new Set<string>();
  #tell?: (text: string) => void;

  constructor(pi: ExtensionAPI, python?: string) {
    this.settings = readSettings(this.tellOnce);
    const find = () => findPython(this.settings.python ?? python);
    this.bridge = new Bridge(find, this.settings.flags, {
      log: (line) => pi.logger.warn(`${PLUGIN}: ${line}`),
      warn: this.tellOnce,
    });
  }

  tell(text: string): void {
    this.#tell?.(text);
  }

  readonly tellOnce = (fault: Error): undefined => {
    const text = complaint(fault);
    if (!this.#told.has(text)) this.tell(text);
    this.#told.add(text);
  };

  /** Learn how to reach the user, and tell what has waited for that. Subagents have no UI. */
  meet(ctx: ExtensionContext): void {
    const { ui, hasUI } = ctx;
    const untold = this.#tell ? [] : this.#told;
    if (hasUI) this.#tell = (text) => ui.notify(text, "warning");
    this.#tell ??= (text) => process.stderr.write(`${text}\n`);
    for (const text of untold) this.#tell(text);
  }
}

/** Return a fault as one line for the user. */
export function complaint(fault: Error): string {
  const isCorrupt = fault.cause === "CorruptState";
  const cure = isCorrupt ? ". /emotion-reset backs it up and starts anew." : "";
  return `${PLUGIN}: ${fault.message.replace(/[\p{Cc}\p{Cf}]/gu, " ")}${cure}`;
}
