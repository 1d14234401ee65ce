// Services and their visitors. Each write has a token of its own, which the app adds to the ledger file.

import assert from "node:assert/strict";
import { fold } from "../../src/core/log/fold.ts";
import { workspaceAt } from "../../src/core/log/read.ts";
import { LIMITS } from "../../src/limits.ts";
import { createWorkspaceStore } from "../../src/sandbox/workspace/store.ts";
import { Killed } from "../world/host.ts";
import { serviceFile } from "../world/ports.ts";
import type { Witness } from "./witness.ts";

const PORT = 8000;

export const serve = (token: string) => `append ledger ${token}; belay-preview ${PORT} app`;

const storeOf = ({ world, database, id }) => createWorkspaceStore({ bucket: world.bucket, database, sessionId: id });

export class Visitors {
  /** The model's own tokens stay far below this. */
  #tokens = 1_000_000;
  readonly random: () => number;

  constructor(random: () => number) {
    this.random = random;
  }

  /** A few requests in a row. As a browser would, it sends none again. */
  async visit(witness: Witness) {
    for (let left = 6 * this.random(); left > 0 && witness.isLive; left--) await this.#request(witness);
  }

  async #request(witness: Witness) {
    const { host } = witness;
    const token = `t${++this.#tokens}`;
    const [before, after] = [0, 0].map(() => Math.floor(3000 * this.random() ** 3));
    const method = this.random() < 0.7 ? "POST" : "GET";
    // Faults strike only where the object acts, which is never in the middle of the app's own work.
    if (this.random() < 0.2) setTimeout(() => void host.sandbox.destroy(), before + 2 * after * this.random() + 30);
    const { rewoundSeq } = witness.log.state;
    const response = await host.visit(PORT, `${method} /${token}?before=${before}&after=${after}`).catch((error) => {
      if (!(error instanceof Killed)) throw error;
    });
    if (method === "POST" && response?.ok && witness.isLive && witness.log.state.rewoundSeq === rewoundSeq)
      witness.owe([token]);
  }

  /** Once the faults have stopped and the sandbox is gone. */
  async checkWake({ host, log }: Witness) {
    // After so many losses the services are left out of one sandbox.
    if (log.state.previews?.lostStarts > LIMITS.callReruns) return;
    const isDeclared = [...log.read({ from: 1, types: ["preview.offered"] })].length > 0;
    if (!isDeclared || !(await storeOf(host).file(log.state.workspace.layers, serviceFile(PORT)))) return;
    const response = await host.visit(PORT, "GET /");
    assert.equal(response.status, 200, `A service did not come back. ${await response.text()}`);
  }

  async check({ host, log }: Witness) {
    let state = null;
    let running = new Set<string>();
    const besideWrites = new Set<string>();
    for (const entry of log.read({ from: 1 })) {
      const { record, seq } = entry;
      state = fold(state, entry, log.features);
      if (record.type === "sandbox.started") running = new Set();
      if (record.type === "sandbox.entered" && record.effect) for (const call of running) besideWrites.add(call);
      if (record.type === "call.started") {
        assert.ok(!besideWrites.has(record.call), "A call ran again after a visitor's write.");
        running.add(record.call);
      }
      if (record.type !== "sandbox.stopped" || record.reason !== "lost") continue;
      const taken = host.sandbox.portsOf.get(record.generation)?.taken ?? [];
      if (taken.length === 0) continue;
      const ledger = await storeOf(host).file(workspaceAt(log, seq).layers, "/workspace/ledger");
      const saved = ledger ? await new Response(ledger.open()).text() : "";
      const { count = 0, latest = [] } = state.threads[0].replacement?.effects ?? {};
      for (const token of taken.filter((each) => !saved.includes(each)))
        assert.ok(count > latest.length || latest.join().includes(token), "A visitor's write was lost unsaid.");
    }
  }
}
