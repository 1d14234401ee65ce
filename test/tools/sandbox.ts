import { assert, vi } from "vitest";
import type { Runner } from "../../src/core/ports/sandbox.ts";

/** A runner as a model meets it. On disk it lives under `root`, which is left out of the text of results. */
export class Sandbox {
  readonly runner: Runner;
  readonly root: string;
  #calls = 0;

  constructor(runner: Runner, root = "") {
    this.runner = runner;
    this.root = root;
  }

  request(tool: string, input, thread = 0) {
    return { id: `call_${++this.#calls}`, thread, tool, input };
  }

  /** Polls a call to its end. */
  async finish(request, offset = 0) {
    let live = "";
    for (;;) {
      const progress = await this.runner.run(request, { offset, waitMs: 10_000 });
      live += progress.output;
      offset = progress.offset;
      if (progress.result) return { ...progress.result, text: this.textOf(progress.result), live };
    }
  }

  /** Polls a running call until its live output holds `text`. */
  async awaitOutput(request, text: string) {
    const seen = { output: "", offset: 0 };
    while (!seen.output.includes(text)) {
      const { output, offset, result } = await this.runner.run(request, { offset: seen.offset, waitMs: 10_000 });
      assert.isUndefined(result);
      seen.output += output;
      seen.offset = offset;
    }
    return seen;
  }

  textOf({ content }): string {
    const text = content.map((part) => part.text ?? "").join("");
    return this.root ? text.replaceAll(this.root, "") : text;
  }

  call(tool: string, input, thread = 0) {
    return this.finish(this.request(tool, input, thread));
  }

  /** The text of a call that must succeed. */
  async ok(tool: string, input, thread = 0): Promise<string> {
    const { text, isError } = await this.call(tool, input, thread);
    assert.isFalse(isError, text);
    return text;
  }

  /** The text of a call that must fail. */
  async error(tool: string, input): Promise<string> {
    const { text, isError } = await this.call(tool, input);
    assert.isTrue(isError, text);
    return text;
  }

  sh(command: string, thread = 0): Promise<string> {
    return this.ok("bash", { command }, thread);
  }

  /** Lets a command's timeout pass, but only once the command has made the file `ready`. */
  async timeOut(command: string): Promise<string> {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true, advanceTimeDelta: 5 });
    try {
      const text = this.error("bash", { command, timeout_ms: 100_000 });
      await this.sh("until [ -e ready ]; do sleep 0.01; done; sleep 0.01", 1);
      vi.advanceTimersByTime(100_000);
      return await text;
    } finally {
      vi.useRealTimers();
    }
  }

  async put(files: Record<string, string | Uint8Array>): Promise<void> {
    for (const [file_path, content] of Object.entries(files)) {
      if (typeof content === "string") await this.ok("write", { file_path, content });
      else await this.sh(`echo ${Buffer.from(content).toString("base64")} | base64 -d > '${file_path}'`);
    }
  }

  /** A small file's exact bytes. */
  async bytes(path: string): Promise<Buffer> {
    return Buffer.from((await this.sh(`base64 '${path}'; echo .`)).slice(0, -2), "base64");
  }
}
