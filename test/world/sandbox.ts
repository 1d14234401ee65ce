import assert from "node:assert/strict";
import { SandboxLost } from "../../src/core/ports/faults.ts";
import { MemoryDisk } from "../../src/sandbox/isolate/memory-disk.ts";
import { memoryFiles } from "../../src/sandbox/isolate/memory-files.ts";
import { ToolRunner } from "../../src/sandbox/runner/index.ts";
import { createMemoryMirror } from "../../src/workspace/memory-mirror.ts";
import { DURABLE_ROOTS, SHELL_STATE_ROOT, WORKSPACE_ROOT } from "../../src/workspace/mirror.ts";
import { sleep } from "./time.ts";

/** Stands for the script that clones a repository. */
const CLONE = "once clone; get https://site.test/clone; sleep 800; append clone files; sleep 200";

const bytesOf = (stream) => new Response(stream).bytes();
const streamOf = (bytes) => new Response(bytes).body;

/**
 * One start of a sandbox: the real runner, tools and mirror, with a shell that knows only the commands below. They are
 * separated by `;`, and all that follows a `&` runs in the background.
 */
class Box {
  readonly life = new AbortController();
  readonly disk = new MemoryDisk();
  readonly runner: ToolRunner;
  #jobs = 0;
  readonly #done = new Set<string>();
  readonly #commands;

  constructor(
    readonly generation: number,
    extraCommands,
  ) {
    const { disk } = this;
    for (const folder of DURABLE_ROOTS) disk.mkdirSync(folder, { recursive: true });
    this.#commands = {
      set: () => {},
      echo: (words) => `${words.join(" ")}\n`,
      append: ([file, line]) => disk.appendFile(`${WORKSPACE_ROOT}/${file}`, `${line}\n`),
      fill: ([file, size]) => disk.writeFile(`${WORKSPACE_ROOT}/${file}`, noise(Number(size))),
      remove: ([file]) => disk.rm(`${WORKSPACE_ROOT}/${file}`, { recursive: true }),
      cat: ([file]) => disk.readFile(`${WORKSPACE_ROOT}/${file}`).catch(() => ""),
      sleep: ([ms], signal) => sleep(Number(ms), signal),
      once: ([word]) => assert.ok(!this.#done.has(word) && this.#done.add(word)),
      die: () => this.end(),
      ...extraCommands(this),
    };
    const shell = { variables: {}, hasBackground: () => this.#jobs > 0, run: (command) => this.#run(command) };
    const savedOutput = { folder: "/tmp/belay-output", fileBytes: 1000, totalBytes: 1000 };
    const folders = { workspace: WORKSPACE_ROOT, shellStateFolder: SHELL_STATE_ROOT, savedOutput };
    this.runner = new ToolRunner({ files: memoryFiles(disk), shell, ...folders }, createMemoryMirror(disk));
  }

  end() {
    this.life.abort(new SandboxLost("The sandbox has ended."));
  }

  /** Fails as soon as the sandbox is dead. */
  whileAlive(work) {
    const { signal } = this.life;
    const { promise, resolve, reject } = Promise.withResolvers();
    const lost = () => reject(signal.reason);
    if (signal.aborted) lost();
    else {
      signal.addEventListener("abort", lost);
      work()
        .then(resolve, reject)
        .finally(() => signal.removeEventListener("abort", lost));
    }
    return promise;
  }

  async #run({ script, timeout, cancel, onOutput }) {
    const [foreground, background] = (script.includes("git clone") ? CLONE : script).split("&");
    try {
      await this.#execute(foreground, AbortSignal.any([timeout, cancel, this.life.signal]), onOutput);
    } catch {
      return { status: cancel.aborted ? "cancel" : timeout.aborted ? "timeout" : 1 };
    }
    if (background) {
      this.#jobs++;
      this.#execute(background, this.life.signal, () => {})
        .catch(() => {})
        .finally(() => this.#jobs--);
    }
    return { status: 0 };
  }

  async #execute(script: string, signal: AbortSignal, onOutput) {
    for (const [name, ...words] of script.split(";").map((command) => command.trim().split(" "))) {
      signal.throwIfAborted();
      const output = name && (await this.#commands[name](words, signal));
      if (output) onOutput(new TextEncoder().encode(output));
    }
  }
}

let noiseState = 1;
/** Bytes that do not compress, and differ with each call. */
function noise(size: number) {
  return Uint8Array.from({ length: size }, () => (noiseState = Math.imul(noiseState, 1_103_515_245) + 12_345) >>> 16);
}

/** A session's sandbox, which outlives the session's object. */
export class FakeSandbox {
  readonly tiers = ["container"];
  box: Box | null = null;

  constructor(readonly extraCommands = (_box: Box) => ({})) {}

  get isRunning() {
    return this.box !== null && !this.box.life.signal.aborted;
  }

  async start(generation: number) {
    await this.destroy();
    this.box = new Box(generation, this.extraCommands);
    return { generation, tier: "container" };
  }

  attach({ generation }) {
    const { box } = this;
    if (box?.generation !== generation) return null;
    return {
      run: (call, options) => box.whileAlive(() => box.runner.run(call, options)),
      cancel: (id) => box.whileAlive(() => box.runner.cancel(id)),
      jobs: (ids, options) => box.whileAlive(() => box.runner.jobs(ids, options)),
      pack: (step) => box.whileAlive(() => box.runner.pack(step)),
      // As in the real tiers, packs have arrived whole before any is applied.
      restore: (step, packs) => box.whileAlive(async () => box.runner.restore(step, streamOf(await bytesOf(packs)))),
    };
  }

  async destroy() {
    this.box?.end();
  }
}
