import assert from "node:assert/strict";
import { RuntimeProbe, type Usage } from "./support/runtime-probe.ts";
import { bash, checksumIn, Rig } from "./support/scripted-session.ts";
import { expectAtMost, rounded } from "./support/verdicts.ts";

const BYTES = 2 ** 31;
/** Half of what production allows. */
const MOST_ISOLATE_MB = 64;

function describe(name: string, { ms, isolateBytes, processBytes, processCpuMs }: Usage & { ms: number }): void {
  const memory = `isolate ${rounded(isolateBytes / 1e6)} MB, all of workerd ${rounded(processBytes / 1e6)} MB`;
  console.log(`${name}: ${rounded(ms / 1000)} s; ${memory}; ${rounded(processCpuMs / 1000)} s of workerd's CPU`);
}

export async function measureLarge(): Promise<void> {
  using probe = await RuntimeProbe.create();
  await using rig = await Rig.start(probe.settings);
  const session = await rig.newSession();
  describe("an empty workspace", await probe.during(() => session.run(bash("true"))));
  const saved = await probe.during(() => session.run(bash(`head -c ${BYTES} /dev/urandom > noise && cksum noise`)));
  describe("writing 2 GiB of noise, and its checkpoint", saved);
  assert((await session.checkpoints()).some(({ size_bytes }) => size_bytes > BYTES));
  await session.killSandbox();
  const restored = await probe.during(() => session.run(bash("cksum noise")));
  describe("its restore", restored);
  assert.equal(checksumIn(restored.output), checksumIn(saved.output));
  expectAtMost("the isolate's peak, in MB", Math.max(saved.isolateBytes, restored.isolateBytes) / 1e6, MOST_ISOLATE_MB);
}
