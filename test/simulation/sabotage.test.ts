import { describe, expect, it, onTestFinished, vi } from "vitest";
import * as sessionState from "../../src/core/log/state.ts";
import { Checkpoints } from "../../src/core/loop/checkpoints.ts";
import * as budget from "../../src/core/policy/budget.ts";
import { PieceRedactor, Redactor } from "../../src/core/redactor.ts";
import { previews } from "../../src/features/previews/index.ts";
import * as writes from "../../src/features/previews/writes.ts";
import * as instructions from "../../src/features/skills/instructions.ts";
import * as listing from "../../src/features/skills/listing.ts";
import * as leases from "../../src/features/spending/leases.ts";
import { TRIGGER_METHODS } from "../../src/features/triggers/index.ts";
import { Replies } from "../../src/features/triggers/replies.ts";
import * as usage from "../../src/features/usage/tally.ts";
import { SessionSecrets } from "../../src/features/vaults/session-secrets.ts";
import { LIMITS } from "../../src/limits.ts";
import { Outbox } from "../../src/runtime/outbox.ts";
import { RequestLedger } from "../../src/sandbox/egress/ledger.ts";
import { Gate } from "../../src/util/gate.ts";
import { FakeAlarm } from "../world/alarm.ts";
import { MemoryD1 } from "../world/d1.ts";
import { Caps } from "./caps.ts";
import { Desk } from "./mcp.ts";
import { type Options, simulate, SPARE_RUNS } from "./simulate.ts";

const isReplay = process.env.SIMULATION_SEED !== undefined;

describe.skipIf(isReplay)("catches a guarantee that is broken on purpose", { timeout: 600_000 }, () => {
  /** `owner` is a class or a module. */
  function sabotage(owner, method: string, broken) {
    const target = owner.prototype ?? owner;
    const original = target[method];
    const spy = vi.spyOn(target, method).mockImplementation(function (...args) {
      return broken(original.bind(this), ...args);
    });
    onTestFinished(() => spy.mockRestore());
  }

  /** Plays seeds until one fails in this way. `likely` is one that has, and only spares the search. */
  async function expectCaught(problem: RegExp, options?: Options, likely = 1) {
    const expected = new RegExp(`SEED=\\d+\\. (${problem.source})`);
    let failure = "No run failed.";
    for (let run = 0; run < SPARE_RUNS && !expected.test(failure); run++)
      await simulate(((likely - 1 + run) % SPARE_RUNS) + 1, options).catch((error) => (failure = error.message));
    expect(failure).toMatch(expected);
    const [seed] = /\d+/.exec(failure);
    if (Number(seed) !== likely) console.info(`The likely seed is now ${seed}, not ${likely}.`);
  }

  /** Enough for a mistake that shows whenever the feature is used. */
  const briefly = (favourite: string, steps = 3) => ({ steps, favourite });

  it("a result that commits before its files", async () => {
    sabotage(Checkpoints, "take", (take, { commit, ...options } = {}) => {
      commit?.();
      return take(options);
    });
    await expectCaught(/Acknowledged files are lost/, briefly("rules"), 12);
  });

  it("an unsafe request that leaves with no durable record", async () => {
    sabotage(RequestLedger, "admit", (admit, generation, request) => admit(generation, { ...request, safe: true }));
    await expectCaught(/An outside effect was repeated|An unknown outcome does not list/, briefly("vault"), 15);
  });

  it("a visitor's write that is answered before its files are saved", async () => {
    sabotage(writes, "saveWrites", async () => {});
    await expectCaught(/Acknowledged files are lost/, briefly("services", 12), 15);
  });

  it("a visitor's write that is not on record", async () => {
    sabotage(writes, "beginWrite", async () => () => {});
    await expectCaught(/A visitor's write was lost unsaid/, briefly("services", 20), 10);
  });

  it("a service that is not started again", async () => {
    sabotage(previews, "afterSetup", () => []);
    await expectCaught(/A service did not come back/, briefly("services", 8), 7);
  });

  it("a scan that does not pause the writers", async () => {
    sabotage(Gate, "close", async () => () => {});
    await expectCaught(/A checkpoint is not one instant/, briefly("checkpoints", 8), 15);
  });

  it.each([
    ["a fork that pins nothing", "INTO pins", /Files cannot be read/, briefly("checkpoints", 12), 4],
    ["a memory that is not written", "INTO memory_versions", /An acknowledged memory is not/, briefly("memory"), 18],
  ])("%s", async (_, dropped, problem, options, likely) => {
    sabotage(MemoryD1, "batch", (batch, statements) =>
      batch(statements.map((one) => (one.sql.includes(dropped) ? { sql: "SELECT 1 WHERE false", values: [] } : one))),
    );
    await expectCaught(problem, options, likely);
  });

  it("a session that does not know a delivery again", async () => {
    sabotage(TRIGGER_METHODS.takeDelivery, "run", (run, session, handover) =>
      run(session, { ...handover, id: crypto.randomUUID() }),
    );
    await expectCaught(/A delivery is not one message/, { steps: 6, hasTrigger: true });
  });

  it("a reply that is posted again without a look", async () => {
    sabotage(Replies, "post", (post, source, ...rest) =>
      post({ replies: { ...source.replies, wasPosted: async () => false } }, ...rest),
    );
    await expectCaught(/A reply was posted twice/, { steps: 12, hasTrigger: true });
  });

  it("a grader whose sandbox is saved", async () => {
    sabotage(sessionState, "auxiliaryOf", (auxiliaryOf, ...args) => {
      const auxiliary = auxiliaryOf(...args);
      return auxiliary && { ...auxiliary, isIsolated: undefined };
    });
    await expectCaught(/A grader (changed the work|had an outside effect)/, { steps: 12, isGraded: true }, 13);
  });

  it("a task with no heartbeat", async () => {
    sabotage(FakeAlarm, "store", (store, time) => store(time === Date.now() + LIMITS.heartbeatMs ? null : time));
    await expectCaught(/A session that has work has no alarm/);
  });

  it("a model call that reserves nothing of the budget", async () => {
    sabotage(budget, "reserve", (reserve, state, ...rest) =>
      reserve({ ...state, config: { ...state.config, budgetUsd: null } }, ...rest),
    );
    await expectCaught(/The budget was overspent/, {}, 2);
  });

  it("a lease of more than is left", async () => {
    sabotage(leases, "takeLease", async () => true);
    sabotage(leases, "readBalances", async (_read, _store, _holder, caps) =>
      caps.map((cap) => ({ cap, ceilingUsd: 100, heldUsd: 0 })),
    );
    // Few runs spend enough to pass a cap of the usual size.
    sabotage(Caps, "raise", (raise, usd) => raise(usd / 10));
    await expectCaught(/A shared cap was overspent/, { steps: 10 }, 3);
  });

  it("usage that is counted twice", async () => {
    sabotage(usage, "tally", (tally, log) => tally(log, 0));
    await expectCaught(/Usage differs from the ledgers/, { steps: 3 });
  });

  it("a search that is not counted", async () => {
    sabotage(budget, "billFor", (billFor, usage, terms) => billFor({ ...usage, searches: 0 }, terms, null));
    await expectCaught(/A model call or a search was not counted/, briefly("web"), 9);
  });

  it("a log that keeps a secret", async () => {
    sabotage(Redactor, "redact", (_redact, text) => text);
    await expectCaught(/A secret is in (the log|a request to https)/, briefly("mcp"), 20);
  });

  it("a gateway that hands a secret to the sandbox", async () => {
    sabotage(PieceRedactor, "add", (_add, text) => text);
    await expectCaught(/A secret is in a sandbox/, briefly("vault"), 15);
  });

  it("a gateway that sends the placeholder", async () => {
    sabotage(SessionSecrets, "lend", async (lend, ...args) => ({ ...(await lend(...args)), header: [] }));
    await expectCaught(/A request left without its credential/, briefly("vault"), 15);
  });

  it("an MCP call that is sent twice", async () => {
    sabotage(Desk, "answer", (answer, request) => answer(request.clone())?.then(() => answer(request)));
    await expectCaught(/An MCP call with an effect was repeated|A refresh token was spent twice/, briefly("mcp"));
  });

  it("a fetch that is refused", async () => {
    sabotage(RequestLedger, "admitOwn", (admit, request) =>
      request.url === "https://site.test/" ? "No." : admit(request),
    );
    await expectCaught(/A web call was not answered/, briefly("web"), 9);
  });

  it.each([
    ["a skill", listing, "skillsNote", /The model was not told of its skill/, 1],
    ["AGENTS.md", instructions, "instructionsNote", /The model was told of an old AGENTS/, 2],
  ])("%s that the model is not told of", async (_, owner, method, problem, likely) => {
    sabotage(owner, method, async () => null);
    await expectCaught(problem, briefly("rules"), likely);
  });

  it.each([
    ["webhook", /The webhook was not told/, 1],
    ["trace", /A span did not reach/, 1],
    ["run", /A run did not end/, 20],
  ])("a delivery of the topic %s that is dropped", async (dropped, problem, steps) => {
    sabotage(Outbox, "enqueue", (enqueue, topic, ...rest) => topic === dropped || enqueue(topic, ...rest));
    await expectCaught(problem, { steps });
  });
});
