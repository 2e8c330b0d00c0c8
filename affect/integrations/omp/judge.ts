/** Asks one of omp's models whether the agent is stuck. Python's half reads the reply. */

import type { ExtensionContext } from "@oh-my-pi/pi-coding-agent";

const TIME_LIMIT = 20_000; // omp gives a handler 30 s
const TOKEN_LIMIT = 1024; // Some models reason even when they are asked not to.

/** The request is outside the conversation: nobody sees it, and it counts as no outcome. */
export async function askJudge(ctx: ExtensionContext, name: string, prompt: string) {
  const model = ctx.models.resolve(name);
  if (!model) throw new Error(`OMP_EMOTIONS_JUDGE must name one of omp's models, got '${name}'`);
  const { completeSimple } = await import("@oh-my-pi/pi-ai");
  const reply = await completeSimple(
    model,
    { messages: [{ role: "user", content: prompt, timestamp: Date.now() }] },
    {
      apiKey: ctx.modelRegistry.resolver(model, ctx.sessionManager.getSessionId()),
      disableReasoning: true,
      maxTokens: TOKEN_LIMIT,
      signal: AbortSignal.timeout(TIME_LIMIT),
    },
  );
  if (reply.stopReason === "error" || reply.stopReason === "aborted") {
    // Not the provider's message, which may quote the prompt.
    const status = reply.errorStatus ? ` (HTTP ${reply.errorStatus})` : "";
    throw new Error(`the judge ${model.provider}/${model.id} did not answer${status}`);
  }
  return reply.content.map((part) => (part.type === "text" ? part.text : "")).join("");
}
