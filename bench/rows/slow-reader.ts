// A client opens a stream on a long log and stops reading. Later it reads on.

import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { createWebSocketStream } from "ws";
import { MeteredBelay } from "../support/metered-belay.ts";
import { RuntimeProbe } from "../support/runtime-probe.ts";
import { expectAtMost, rounded } from "../support/verdicts.ts";

const UNREAD_MB = 100;
const MOST_HELD_MB = 10;
const STALL_MS = 5000;

export async function measureSlowReader(): Promise<void> {
  using probe = await RuntimeProbe.create();
  await using belay = await MeteredBelay.start("isolate", probe.settings);
  const id = await belay.newSession({ model: "compat/narrow" });
  for (let turn = 0; turn < UNREAD_MB; turn++) await belay.turn(id, 0, undefined, "x".repeat(1e6));
  const readers = {
    WebSocket: async () => createWebSocketStream(await belay.socket(id, "after=start")),
    SSE: async () => Readable.from((await belay.request(`sessions/${id}/events/stream?after=start`)).body ?? []),
  };
  for (const [name, open] of Object.entries(readers)) {
    const before = await probe.now();
    const stream = await open();
    await setTimeout(STALL_MS);
    const after = await probe.now();
    let bytes = 0;
    for await (const chunk of stream) if ((bytes += chunk.length) >= UNREAD_MB * 1e6) break;
    assert(bytes >= UNREAD_MB * 1e6, `The ${name} stream ended early.`);
    console.log(`${name}: workerd's process grew by ${rounded((after.processBytes - before.processBytes) / 1e6)} MB.`);
    const heldMb = (after.isolateBytes - before.isolateBytes) / 1e6;
    expectAtMost(`${name}, MB in the isolate for ${UNREAD_MB} MB unread`, heldMb, MOST_HELD_MB);
  }
}
