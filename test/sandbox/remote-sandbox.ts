import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { bytesOf, throughStore } from "../workspace/support.ts";

/** One session's SandboxPort, in the object that port-worker.ts runs. Errors carry their class in `kind`. */
export class RemoteSandbox {
  #url: string;
  #calls = 0;
  spec;
  handle;

  constructor(serverUrl: string, tier: string) {
    this.#url = `${serverUrl}/${randomUUID()}`;
    this.spec = { tier, instance: "standard-1", idleTimeoutMs: 300_000 };
  }

  async send(method: string, args = {}) {
    const body = JSON.stringify({ handle: this.handle, spec: this.spec, ...args });
    const { value, error } = await (await fetch(`${this.#url}/${method}`, { method: "POST", body })).json();
    if (error) throw Object.assign(new Error(error.message), error);
    return value;
  }

  async start() {
    this.handle = await this.send("start", { generation: (this.handle?.generation ?? 0) + 1 });
    return this;
  }

  async killObject() {
    await assert.rejects(this.send("abort"), { kind: "ObjectKilled" });
  }

  newCall(tool: string, input: object, thread = 0) {
    return { id: `call_${++this.#calls}`, thread, tool, input };
  }

  poll(call, more = {}) {
    return this.send("run", { call, offset: 0, waitMs: 10_000, ...more });
  }

  /** Polls until the output so far holds `text`. */
  async awaitOutput(call, text: string) {
    for (;;) {
      const progress = await this.poll(call);
      if (progress.output.includes(text)) return progress;
      assert.equal(progress.result, undefined);
    }
  }

  /** Polls to the end, and gives the result with its text and all the output from `offset` on. */
  async finish(call, offset = 0) {
    for (let output = ""; ;) {
      const progress = await this.poll(call, { offset });
      output += progress.output;
      offset = progress.offset;
      if (progress.result) return { ...progress.result, output, text: textOf(progress.result) };
    }
  }

  tool(tool: string, input: object, thread = 0) {
    return this.finish(this.newCall(tool, input, thread));
  }

  /** The output of a command that must succeed. */
  async sh(command: string, thread = 0): Promise<string> {
    const { isError, text, output } = await this.tool("bash", { command }, thread);
    assert.equal(isError, false, text);
    return output.trimEnd();
  }

  async pack(base: string | null, id: string): Promise<Buffer | null> {
    const pack = await this.send("pack", { step: { base, id } });
    return pack === null ? null : Buffer.from(pack, "base64");
  }

  /** Restores what a store makes of these packs. */
  async restore(base: string | null, id: string, packs: Buffer[], more = {}) {
    return this.restoreBytes(base, id, await bytesOf(await throughStore(...packs.map((pack) => [pack]))), more);
  }

  restoreBytes(base: string | null, id: string, bytes: Buffer, more = {}) {
    return this.send("restore", { step: { base, id }, bytes: bytes.toString("base64"), ...more });
  }
}

export function textOf(result): string {
  return result.content.map((block) => block.text ?? "").join("");
}
