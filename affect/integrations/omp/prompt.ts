/** How the block reaches the model. */

import type {
  BeforeAgentStartEventResult,
  ExtensionAPI,
  ExtensionContext,
} from "@oh-my-pi/pi-coding-agent";

export const PLUGIN = "omp-emotions";
const FIRST_BLOCK = `${PLUGIN}-first-block`;
const NEWS = `${PLUGIN}-news`;

/** Every block that has gone into a system prompt. They are coarse, so there are few. */
const delivered = new Set<string>();

/**
 * Put the block last in the system prompt. It is undefined after a fault.
 *
 * Some models lose their earlier reasoning if anything before it changes. For those the session's
 * first block stays, kept in omp's own session file for resumes, and later ones go as messages.
 */
export function deliver(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  systemPrompt: string[],
  block: string | undefined,
): BeforeAgentStartEventResult {
  let { first, latest } = sentSoFar(ctx);
  if (first === undefined) {
    first = latest = block ?? "";
    if (ctx.model?.thinking?.prefixBinding) pi.appendEntry(FIRST_BLOCK, first);
  }
  // An agent forked by /tan inherits its parent's system prompt, block included.
  const others = systemPrompt.filter((part) => !delivered.has(part));
  if (first) delivered.add(first);
  return {
    systemPrompt: first ? [...others, first] : undefined,
    message: block && block !== latest ? aside(block, NEWS) : undefined,
  };
}

/** A message for the model alone. */
export function aside(content: string, customType = PLUGIN) {
  return { customType, content, display: false, attribution: "agent" as const };
}

/** The block that stays, if one does, and the latest that the model can still see for sure. */
function sentSoFar(ctx: ExtensionContext): { first?: string; latest?: unknown } {
  let first: string | undefined;
  let latest: unknown;
  for (const entry of ctx.sessionManager.getBranch()) {
    if (entry.type === "custom" && entry.customType === FIRST_BLOCK) {
      latest = first = String(entry.data);
    } else if (entry.type === "custom_message" && entry.customType === NEWS) {
      latest = entry.content;
    } else if (entry.type === "compaction" || entry.type === "reset_boundary") {
      if (latest !== first) latest = undefined;
    }
  }
  return { first, latest };
}
