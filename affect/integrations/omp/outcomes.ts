/** omp's results as outcomes. affect/logs/pi.py reads the same from a session's file. */

import { createHash } from "node:crypto";
import type {
  ExtensionContext,
  ToolExecutionEndEvent,
  ToolResultEvent,
} from "@oh-my-pi/pi-coding-agent";

// In characters. With the worst of JSON's escapes, a request still fits the protocol's 1 MiB.
const ARGUMENTS_LIMIT = 30_000;
const OUTPUT_END = 64_000; // Python looks no further into either end

// The notice of jobs that have ended gives no status, and says "completed" of a failure too.
const JOB_FAILED = /^\[?Command (?:exited with code|timed out)/m;
const JOB_HEADING = /^── Job (\S+).* ──$/m;
/** Where omp has put the whole of a long output. The number is new each time. */
const ARTIFACT = /artifact:\/\/\d+/g;
/** omp's own remark on a repeated read, whose count would make each repeat look new. */
const REMARK = /\n\[You have received this identical output .*/g;
/** omp's own timing of a shell command, which would do the same. */
const WALL_TIME = /Wall time: [\d.]+ seconds$/gm;

type Content = string | ToolResultEvent["content"];

interface Call {
  tool: string;
  arguments: unknown;
}

export interface Outcome extends Call {
  ok: boolean;
  output: string;
  batch?: string;
}

interface Details {
  async?: { state: string; jobId: string };
  jobs?: { id: string; status: string; resultText?: string; errorText?: string }[];
}

/** Reads one agent's results. A call in the background has no outcome until its job ends. */
export class Outcomes {
  readonly #jobs = new Map<string, Call>();

  /** The call's own outcome, and those of any jobs that it collected. */
  ofResult(event: ToolResultEvent, batch?: string): Outcome[] {
    const call = { tool: event.toolName, arguments: bounded(event.input) };
    const { async, jobs } = (event.details ?? {}) as Details;
    if (!event.isError && async?.state === "running") {
      this.#jobs.set(async.jobId, call);
      return [];
    }
    const collected = (Array.isArray(jobs) ? jobs : []).flatMap((job) =>
      this.#end(job?.id, job?.status, job?.errorText || job?.resultText || ""),
    );
    const output = comparable(text(event.content));
    return [{ ...call, ok: !event.isError, output, batch }, ...collected];
  }

  /** The outcomes of the jobs in an "async-result" message. */
  ofNotice(
    notice: { content: Content; details?: unknown },
    snapshot: ReturnType<ExtensionContext["getAsyncJobSnapshot"]>,
  ): Outcome[] {
    const body = text(notice.content).replace(/^<system-notice>\n.*\n|<\/system-notice>/g, "");
    const [, ...pieces] = body.split(JOB_HEADING);
    const { jobs = [] } = (notice.details ?? {}) as { jobs?: { jobId: string }[] };
    return jobs.flatMap(({ jobId }) => {
      const place = pieces.indexOf(jobId);
      const output = (place < 0 ? body : pieces[place + 1]).trim();
      // The snapshot holds only the last five.
      const status = snapshot?.recent.find(({ id }) => id === jobId)?.status;
      return this.#end(jobId, status ?? (JOB_FAILED.test(output) ? "failed" : "completed"), output);
    });
  }

  #end(id: string, status: string, output: string): Outcome[] {
    const call = this.#jobs.get(id);
    if (!call || status === "running") return [];
    this.#jobs.delete(id);
    if (status === "cancelled") return [];
    return [{ ...call, ok: status === "completed", output: comparable(output) }];
  }
}

/** Return the outcome of a call that omp has rejected before it ran, or else undefined. */
export function rejected(
  { toolName, result, isError }: ToolExecutionEndEvent,
  input: unknown,
  batch?: string,
): Outcome | undefined {
  const { details } = (result ?? {}) as { details?: { isError?: boolean; error?: unknown } };
  const error = isError && details?.isError && details.error;
  if (typeof error !== "string") return;
  const failure = { ok: false, batch };
  if (error.startsWith(`Validation failed for tool "${toolName}"`)) {
    return { ...failure, tool: toolName, arguments: bounded(input), output: comparable(error) };
  }
  if (!error.startsWith(`Tool ${toolName} not found`)) return;
  // A made-up name is the model's text, and a tool's name is stored, so all share one name.
  const output = "Error: there is no such tool";
  return { ...failure, tool: "unknown tool", arguments: bounded([toolName, input]), output };
}

/** Return a message's text. A picture stands as its hash, so that two pictures differ. */
function text(content: Content): string {
  if (typeof content === "string") return content;
  return content.map((part) => (part.type === "text" ? part.text : hash(part.data))).join("\n");
}

function comparable(output: string): string {
  const isLong = output.length > 2 * OUTPUT_END;
  const ends = isLong ? output.slice(0, OUTPUT_END) + output.slice(-OUTPUT_END) : output;
  return ends.replace(REMARK, "").replace(WALL_TIME, "").replace(ARTIFACT, "artifact://");
}

function bounded(input: unknown = null): unknown {
  const json = JSON.stringify(input);
  return json.length > ARGUMENTS_LIMIT ? hash(json) : input;
}

/** Not in hex, which Python would take for a random id and leave out of its digest. */
function hash(data: string): string {
  return createHash("sha256").update(data).digest("base64url");
}
