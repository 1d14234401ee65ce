import assert from "node:assert/strict";
import { SandboxLost } from "../../src/core/errors.ts";
import { MemoryDisk } from "../../src/sandbox/isolate/memory-disk.ts";
import { memoryFiles } from "../../src/sandbox/isolate/memory-files.ts";
import { MemoryVolume } from "../../src/sandbox/isolate/memory-volume.ts";
import { ToolRunner } from "../../src/sandbox/runner/index.ts";
import { DURABLE_ROOTS, SHELL_STATE_ROOT, WORKSPACE_ROOT } from "../../src/sandbox/workspace/roots.ts";
import { Mirror } from "../../src/sandbox/workspace/tracking/mirror.ts";
import { FakePorts } from "./ports.ts";
import { sleep } from "./time.ts";

/** Stands for the script that clones a repository. */
const CLONE = "once clone; get https://site.test/clone; sleep 800; append clone files; sleep 200";

/** A scan of it takes time, in which processes would write if nothing paused them. */
class SlowVolume extends MemoryVolume {
  override async list(folder: string) {
    const found = [];
    for (const [name] of await super.list(folder)) {
      if (name === "juggled") await sleep(150);
      const stat = await this.stat(`${folder}/${name}`);
      if (stat) found.push([name, stat]);
    }
    return found;
  }
}

/**
 * One start of a sandbox: the real runner, tools and mirror, with a shell that knows only the commands below. They are
 * separated by `;`, and all that follows a `&` runs in the background.
 */
class Box {
  readonly generation: number;
  readonly life = new AbortController();
  readonly disk: MemoryDisk;
  readonly runner: ToolRunner;
  readonly ports = new FakePorts(this);
  #shutDown = new AbortController();
  #jobs = 0;
  /** What was installed system-wide. */
  system: string[] = [];
  readonly #done = new Set<string>();
  readonly #commands;

  constructor(generation: number, extraCommands, isSlow: boolean) {
    this.generation = generation;
    const disk = (this.disk = new MemoryDisk(Infinity));
    const mirror = new Mirror(isSlow ? new SlowVolume(disk) : new MemoryVolume(disk));
    for (const folder of DURABLE_ROOTS) disk.makeFolder(folder);
    this.#commands = {
      set: () => {},
      echo: (words) => `${words.join(" ")}\n`,
      append: ([file, line]) => this.append(`${WORKSPACE_ROOT}/${file}`, `${line}\n`),
      fill: ([file, size]) => this.write(`${WORKSPACE_ROOT}/${file}`, noise(Number(size))),
      remove: ([file]) => disk.change(() => disk.remove(`${WORKSPACE_ROOT}/${file}`, { recursive: true })),
      // Makes a file, and moves it back and forth. It has just one name at every instant.
      juggle: async ([file, times], signal) => {
        const names = ["a", "z"].map((prefix) => `${WORKSPACE_ROOT}/${prefix}-${file}`);
        await this.write(names[0], file);
        await this.append(`${WORKSPACE_ROOT}/juggled`, `${file}\n`);
        for (let at = 0; at < Number(times); at++) {
          await sleep(at ** 2, signal);
          await disk.change(() => disk.move(names[at % 2], names[1 - (at % 2)]));
        }
      },
      cat: ([file]) => this.read(`${WORKSPACE_ROOT}/${file}`),
      sleep: ([ms], signal) => sleep(Number(ms), signal),
      once: ([word]) => assert.ok(!this.#done.has(word) && this.#done.add(word)),
      install: ([name]) => assert.ok(!this.system.includes(name) && this.system.push(name)),
      installed: () => `${this.system.join()}\n`,
      die: () => this.end(),
      ...extraCommands(this),
    };
    const shell = {
      variables: {},
      hasBackground: () => this.#jobs > 0 || this.ports.open.size > 0,
      run: (command) => this.#run(command),
    };
    const savedOutput = { folder: "/tmp/belay-output", fileBytes: 1000, totalBytes: 1000 };
    const folders = { workspace: WORKSPACE_ROOT, shellStateFolder: SHELL_STATE_ROOT, durableFolders: DURABLE_ROOTS };
    const processes = { pathsInUse: () => [], stopAll: async () => this.#endProcesses() };
    this.runner = new ToolRunner({ files: memoryFiles(disk), shell, processes, savedOutput, ...folders }, mirror);
  }

  /** Undefined if there is no such file. */
  read(path: string) {
    const file = this.disk.find(path);
    return file && new TextDecoder().decode(file.bytes);
  }

  write(path: string, content: string | Uint8Array) {
    return this.disk.change(() => void this.disk.writeFile(path, content));
  }

  append(path: string, text: string) {
    const { disk } = this;
    return disk.change(() => disk.append(disk.find(path) ?? disk.writeFile(path, ""), text));
  }

  #endProcesses() {
    this.#shutDown.abort();
    this.ports.open.clear();
    this.#shutDown = new AbortController();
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

  async #run({ script, state, timeout, cancel, onOutput }) {
    const [foreground, background] = (script.includes("git clone") ? CLONE : script).split("&");
    try {
      await this.#execute(foreground, AbortSignal.any([timeout, cancel, this.life.signal]), state, onOutput);
    } catch {
      return { status: cancel.aborted ? "cancel" : timeout.aborted ? "timeout" : 1 };
    }
    if (background) {
      this.#jobs++;
      this.#execute(background, AbortSignal.any([this.life.signal, this.#shutDown.signal]), state, () => {})
        .catch(() => {})
        .finally(() => this.#jobs--);
    }
    return { status: 0 };
  }

  async #execute(script: string, signal: AbortSignal, { variables }, onOutput) {
    for (const [name, ...words] of script.split(";").map((command) => command.trim().split(" "))) {
      signal.throwIfAborted();
      const output = name && (await this.#commands[name](words, signal, variables));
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
  hasSlowDisk = false;
  /** By generation. */
  readonly portsOf = new Map<number, FakePorts>();
  image = "first";

  readonly extraCommands;

  constructor(extraCommands = (_box: Box) => ({})) {
    this.extraCommands = extraCommands;
  }

  get isRunning() {
    return this.box !== null && !this.box.life.signal.aborted;
  }

  abilitiesOf() {
    return { servesPorts: true };
  }

  snapshotsOf() {
    return { isCurrent: ({ image }) => image === this.image, take: () => this.snapshot() };
  }

  /** A snapshot's id is its content. As the real one does, taking it empties the durable folders. */
  async snapshot() {
    const { box } = this;
    for (const folder of DURABLE_ROOTS) await box.disk.change(() => box.disk.remove(folder, { recursive: true }));
    return box.system.length > 0 ? { id: box.system.join(), image: this.image } : null;
  }

  async start(generation: number, _spec, snapshots = []) {
    await this.destroy();
    this.box = new Box(generation, this.extraCommands, this.hasSlowDisk);
    this.portsOf.set(generation, this.box.ports);
    this.box.system = snapshots.find(({ image }) => image === this.image)?.id.split(",") ?? [];
    return { generation, tier: "container" };
  }

  attach({ generation }) {
    const { box } = this;
    if (box?.generation !== generation) return null;
    return {
      run: (call, options) => box.whileAlive(() => box.runner.run(call, options)),
      cancel: (id) => box.whileAlive(() => box.runner.cancel(id)),
      tail: (callId) => box.whileAlive(() => box.runner.tail(callId)),
      jobs: (ids, options) => box.whileAlive(() => box.runner.jobs(ids, options)),
      pack: (step) => box.whileAlive(() => box.runner.pack(step)),
      restore: (step, pack) => box.whileAlive(() => box.runner.restore(step, pack)),
      pathsInUse: () => box.whileAlive(() => box.runner.pathsInUse()),
      shutDown: () => box.whileAlive(() => box.runner.shutDown()),
    };
  }

  async destroy() {
    this.box?.end();
  }
}
