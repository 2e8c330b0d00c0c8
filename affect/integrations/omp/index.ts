/** The omp extension. It translates omp's events into requests; Python decides what they mean. */

import { randomUUID } from "node:crypto";
import { basename, dirname } from "node:path";
import type {
  AgentRef,
  ExtensionAPI,
  ExtensionContext,
  ExtensionFactory,
} from "@oh-my-pi/pi-coding-agent";
import { PATIENCE, type Results } from "./bridge.ts";
import { askJudge } from "./judge.ts";
import { type Outcome, Outcomes, rejected } from "./outcomes.ts";
import { aside, deliver, PLUGIN } from "./prompt.ts";
import { complaint, Shared } from "./shared.ts";
import { Speaker } from "./speaker.ts";

const FOOTER_INTERVAL = 10_000;
/** An answer this quick is always waited for, so that a long run still gets its advice. */
const PROMPT_ANSWER = 200;
/** In characters. A reader looks at far less, and a request must fit the protocol's 1 MiB. */
const HEARD_LIMIT = 100_000;

// Not a module variable: omp imports this file twice when it is both linked and given with -e.
const scope = globalThis as { ompEmotions?: Shared };

/** The extension, running on `python` unless OMP_EMOTIONS_PYTHON names another. */
export function extension(python?: string): ExtensionFactory {
  return async (pi) => {
    const shared = (scope.ompEmotions ??= new Shared(pi, python));
    // omp checks the names in --tools as soon as this returns, so the tool should be there by then.
    if (!shared.bridge.tool) await shared.bridge.settle();
    serve(pi, shared);
  };
}

export default extension();

/** Serve one agent. omp calls the factory again for each subagent. */
function serve(pi: ExtensionAPI, shared: Shared): void {
  const { bridge, owners, settings, tellOnce } = shared;
  const goals = new Map<string, string>();
  const outcomes = new Outcomes();
  const speaker = new Speaker();
  /** By call id: the arguments of running calls, and the notes that follow rejected ones. */
  const inputs = new Map<string, unknown>();
  const notes = new Map<string, string>();
  let rejections: Promise<unknown> = Promise.resolve();
  let batch: string | undefined;
  /** Why the run must end before its next request to the model, if it must. */
  let stopNotice: string | undefined;
  let self: AgentRef | undefined;
  let patience = PATIENCE;
  let troubled = false;
  let footer: string | undefined;
  let offered = false;

  /** Claim the session at any event, because a fork made by /tan has no session_start. */
  function owns({ sessionManager }: ExtensionContext): boolean {
    if (!owners.has(sessionManager)) owners.set(sessionManager, pi);
    return owners.get(sessionManager) === pi;
  }

  /** Find this agent's entry, and keep it: omp detaches a finished subagent from its session. */
  function registered(ctx: ExtensionContext) {
    const id = ctx.sessionManager.getSessionId();
    return (self ??= pi.pi.AgentRegistry.global()
      .list()
      .find((agent) => agent.session?.sessionManager.getSessionId() === id));
  }

  function isSubagent(ctx: ExtensionContext): boolean {
    return registered(ctx)?.kind === "sub";
  }

  function send<Op extends keyof Results>(ctx: ExtensionContext, op: Op, fields = {}) {
    const profile = pi.pi.getAgentDir();
    const agent = agentName(profile, registered(ctx));
    const session = ctx.sessionManager.getSessionId();
    return bridge.send(op, { agent, profile, session, ...fields });
  }

  /** Hold up the prompt for a reply. All such waits of one prompt share its patience. */
  async function wait<T>(reply: Promise<T>): Promise<T | undefined> {
    const start = performance.now();
    const limit = Math.max(patience, PROMPT_ANSWER);
    const result = await bridge.wait(reply, limit).catch((fault): undefined => {
      // After one fault, running out of patience is no news.
      if (!troubled) tellOnce(fault);
      troubled = true;
    });
    const elapsed = performance.now() - start;
    if (elapsed > PROMPT_ANSWER) patience -= elapsed;
    return result;
  }

  function refreshFooter(ctx: ExtensionContext): void {
    if (!ctx.hasUI) return;
    send(ctx, "status")
      .catch(tellOnce)
      .then((status) => {
        if (status?.text !== footer) ctx.ui.setStatus(PLUGIN, (footer = status?.text));
      })
      .catch(tellOnce);
  }

  /** Send a change. The pipe keeps the order, so nobody has to wait for it. */
  function change<Op extends keyof Results>(ctx: ExtensionContext, op: Op, fields: object) {
    const reply = send(ctx, op, fields);
    reply.then(() => refreshFooter(ctx)).catch(tellOnce);
    return reply;
  }

  /** Record outcomes, and return what the model should be told of them. */
  async function observe(ctx: ExtensionContext, ended: Outcome[]): Promise<string | undefined> {
    const replies = ended.map((outcome) => {
      const { tool, ok, batch } = outcome;
      const reply = change(ctx, "observe", settings.details ? outcome : { tool, ok, batch });
      // Not after the wait below, which a slow reply would miss.
      reply.then(({ stop }) => (stopNotice ??= stop)).catch(tellOnce);
      return reply;
    });
    // Without details, a success cannot be a repeat, and so is not worth a wait.
    if (!ended.some(({ ok }) => !ok || settings.details)) return;
    const results = (await wait(Promise.all(replies))) ?? [];
    const note = results.findLast(({ note }) => note)?.note;
    const ask = results.findLast(({ ask }) => ask)?.ask;
    return note ?? (ask && (await judge(ctx, ask)));
  }

  /** Ask the judge, and return what the model should be told of its verdict. */
  async function judge(ctx: ExtensionContext, prompt: string): Promise<string | undefined> {
    const reply = await askJudge(ctx, settings.judge!, prompt).catch(tellOnce);
    if (reply === undefined) return;
    return (await wait(change(ctx, "verdict", { reply })))?.note ?? undefined;
  }

  function hear(ctx: ExtensionContext, text: string): void {
    if (settings.hear) change(ctx, "hear", { text: text.slice(0, HEARD_LIMIT) });
  }

  function offerTool(): void {
    if (offered || !bridge.tool) return;
    offered = true;
    const { name, description, parameters } = bridge.tool;
    pi.registerTool({
      name,
      label: name,
      description,
      parameters,
      loadMode: "essential", // or omp leaves it out of the model's tool list
      approval: "read",
      async execute(_id, args, _signal, _onUpdate, ctx) {
        const reply = change(ctx, "call", { arguments: args });
        // A search takes time with nothing amiss, so it does not use up the prompt's patience.
        const isSearch = (args as { action?: string }).action === "recall";
        const result = await (isSearch ? bridge.wait(reply).catch(tellOnce) : wait(reply));
        if (!result) throw new Error(`${name} is unavailable.`);
        return { content: [{ type: "text", text: result.text }], isError: result.is_error };
      },
    });
  }

  /** Notices stay out of the conversation, which is what keeps causes from the model. */
  async function show(ctx: ExtensionContext, op: "report" | "reset", fields = {}): Promise<void> {
    bridge.revive();
    await bridge.wait(send(ctx, op, fields)).then(
      ({ text }) => ctx.ui.notify(text, "info"),
      (fault) => ctx.ui.notify(complaint(fault), "error"),
    );
    refreshFooter(ctx);
  }

  offerTool();

  pi.registerCommand("feelings", {
    description: "Show the agent's feelings, mood and episodes",
    handler: (_args, ctx) => show(ctx, "report"),
  });

  pi.registerCommand("emotion-reset", {
    description: "Return the agent's feelings and mood to the baseline: /emotion-reset [reason]",
    handler: (args, ctx) => show(ctx, "reset", { reason: args.trim() || null }),
  });

  pi.on("session_start", (_event, ctx) => {
    if (!owns(ctx)) return;
    shared.meet(ctx);
    if (!ctx.hasUI) return;
    refreshFooter(ctx);
    ctx.setInterval(() => refreshFooter(ctx), FOOTER_INTERVAL);
  });

  pi.on("input", ({ text }) => speaker.typed(text));

  pi.on("before_agent_start", async (event, ctx) => {
    if (!owns(ctx)) return;
    patience = PATIENCE;
    troubled = false;
    stopNotice = undefined;
    if (isSubagent(ctx)) {
      shared.subagents.set(registered(ctx)!.id, () => change(ctx, "end_session", {}));
    } else {
      bridge.revive();
      if (speaker.hearsEarly(event.prompt, ctx.mode === "tui")) hear(ctx, event.prompt);
    }
    const block = await wait(send(ctx, "block"));
    // Python may have been late or broken when omp started.
    if (block && !bridge.tool) await bridge.settle();
    offerTool();
    if (block?.text !== null) return deliver(pi, ctx, event.systemPrompt, block?.text);
  });

  // Not omp's turnIndex, which starts again at each prompt.
  pi.on("turn_start", () => void (batch = randomUUID()));

  // This is the one event before each request that omp waits for.
  pi.on("context", async ({ messages }, ctx) => {
    await rejections;
    // Not at the tool's result, where an abort would also cut short the other calls of its batch.
    if (stopNotice) {
      shared.tell(isSubagent(ctx) ? `In a subagent, ${stopNotice}` : stopNotice);
      stopNotice = undefined;
      ctx.abort();
    }
    if (!notes.size) return;
    return {
      messages: messages.map((message) => {
        if (message.role !== "toolResult") return message;
        const text = notes.get(message.toolCallId);
        if (!text) return message;
        return { ...message, content: [...message.content, { type: "text" as const, text }] };
      }),
    };
  });

  pi.on("tool_execution_start", ({ toolCallId, args }) => void inputs.set(toolCallId, args));

  // A call that omp rejects has no tool_result, so its note joins it in each later request.
  pi.on("tool_execution_end", (event, ctx) => {
    const { toolCallId } = event;
    const outcome = rejected(event, inputs.get(toolCallId), batch);
    inputs.delete(toolCallId);
    if (!outcome || !owns(ctx)) return;
    const noted = observe(ctx, [outcome]).then((note) => note && notes.set(toolCallId, note));
    rejections = Promise.allSettled([rejections, noted]).then(() => {});
  });

  pi.on("tool_result", async (event, ctx) => {
    // A call through xd:// comes twice: as itself, then as the `write` that carried it.
    const isCarrier = (event.details as { xdev?: unknown } | undefined)?.xdev;
    // An aborted call looks like any other failure. A denied one never comes here.
    if (!owns(ctx) || isCarrier || registered(ctx)?.session?.isAborting) return;
    const note = await observe(ctx, outcomes.ofResult(event, batch));
    if (note) return { content: [...event.content, { type: "text", text: note }] };
  });

  pi.on("message_end", async ({ message }, ctx) => {
    if (!owns(ctx)) return;
    if (message.role === "assistant") {
      speaker.answered();
      if (message.stopReason === "aborted") return;
      const model = `${message.provider}/${message.model}`;
      change(ctx, "observe", { model, ok: message.stopReason !== "error" });
    } else if (message.role === "user" && message.attribution !== "agent") {
      const text = words(message.content);
      const { isFromPerson, isHeard } = speaker.delivered(text);
      if (isFromPerson) change(ctx, "intervene", {});
      if (isFromPerson && !isHeard) hear(ctx, text);
    } else if (message.role === "custom" && message.customType === "async-result") {
      const note = await observe(ctx, outcomes.ofNotice(message, ctx.getAsyncJobSnapshot()));
      if (note) pi.sendMessage(aside(note), { deliverAs: "aside" });
    }
  });

  pi.on("agent_end", ({ willContinue = false }) => void (speaker.willContinue = willContinue));

  pi.on("goal_updated", ({ goal }, ctx) => {
    if (!owns(ctx) || !goal) return;
    const status = goal.status === "budget-limited" ? "paused" : goal.status;
    // omp repeats this event whenever it counts the goal's tokens.
    if (goals.get(goal.id) === status) return;
    goals.set(goal.id, status);
    change(ctx, "goal", { goal: goal.id, status });
  });

  // Only the parent learns that a subagent has finished. omp shuts it down minutes later.
  pi.events.on("task:subagent:lifecycle", (payload) => {
    const { id, status } = payload as { id: string; status: string };
    if (status !== "started") shared.subagents.get(id)?.();
  });

  pi.on("session_shutdown", async (_event, ctx) => {
    if (!owns(ctx)) return;
    owners.delete(ctx.sessionManager);
    if (isSubagent(ctx)) {
      change(ctx, "end_session", {});
      shared.subagents.delete(registered(ctx)!.id);
    }
    await bridge.settle();
  });
}

/** "omp" for ~/.omp/agent, "omp@work" for ~/.omp/profiles/work/agent, "omp/task" for a subagent. */
function agentName(profile: string, agent?: AgentRef): string {
  const label = basename(basename(profile) === "agent" ? dirname(profile) : profile);
  const main = label === ".omp" ? "omp" : `omp@${label}`;
  return agent && agent.kind !== "main" ? `${main}/${agent.displayName}` : main;
}

function words(content: string | { type: string; text?: string }[]): string {
  return typeof content === "string" ? content : content.map(({ text }) => text ?? "").join("");
}
