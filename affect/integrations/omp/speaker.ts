/** Tells what a person has said from the prompts that omp sends by itself. */

const PROMPTS_KEPT = 16;

/** Follows one agent's prompts. Only the terminal reports what is typed, and only it has /loop. */
export class Speaker {
  /** Whether omp has said that it will prompt the agent again, as it does after a compaction. */
  willContinue = false;

  #typed = "";
  #hasLooped = false;
  #recent: string[] = [];
  #heardEarly?: string;

  /** Record a line that was entered in the terminal. */
  typed(line: string): void {
    this.#typed = line;
    this.#hasLooped ||= /^\/loop\b/.test(line);
  }

  /**
   * Whether to hear a prompt now, before its block is read. That needs proof that it is a person's.
   *
   * omp gives only the text at this point, and may give it twice. Without proof, the prompt is
   * heard when it is delivered as a user's message.
   */
  hearsEarly(prompt: string, isTerminal: boolean): boolean {
    const isFromPerson = isTerminal ? this.#wasTyped(prompt) : !this.willContinue;
    if (!isFromPerson || prompt === this.#heardEarly) return false;
    this.#heardEarly = prompt;
    return true;
  }

  /** Judge a user's message as it reaches the model. One from /loop has no mark of its own. */
  delivered(text: string): { isFromPerson: boolean; isHeard: boolean } {
    const wasTyped = this.#wasTyped(text);
    const isFromLoop = this.#hasLooped && !wasTyped && this.#recent.includes(text);
    if (wasTyped) this.#typed = "";
    if (!isFromLoop) this.#recent = [...this.#recent, text].slice(-PROMPTS_KEPT);
    return { isFromPerson: !isFromLoop, isHeard: this.#heardEarly !== undefined };
  }

  /** Record that the model has answered all that was delivered. */
  answered(): void {
    this.#heardEarly = undefined;
  }

  /** A command such as `/loop 5 PROMPT` sends the end of its line. */
  #wasTyped(text: string): boolean {
    return text !== "" && this.#typed.endsWith(text);
  }
}
