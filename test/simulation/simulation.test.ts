import { expect, it } from "vitest";
import { quoteIn } from "../triggers/rig.ts";
import { textOf } from "../world/world.ts";
import { simulate, SPARE_RUNS } from "./simulate.ts";

const { SIMULATION_SEED, SIMULATION_RUNS } = process.env;
const FIRST_SEED = Number(SIMULATION_SEED ?? 1);
const RUNS = Number(SIMULATION_RUNS ?? (SIMULATION_SEED ? 1 : 10));

const CALLS =
  "storage.sync model.call sandbox.start runner.run runner.pack runner.restore bucket.get bucket.put d1.batch spending.batch web.fetch";
/** What the runs must come to between them, or they prove too little. */
const GOALS = [
  ...CALLS.split(" ").flatMap((call) => [`before ${call}`, `after ${call}`]),
  ..."agent.thread_context_compacted agent.thread_message_received belay.sleeping belay.forked belay.rewound".split(
    " ",
  ),
  "belay.build_awaited",
  "after builder.start",
  "after builder.awaitOutcome",
  "a call in a warm sandbox",
  "belay.preview_write",
  "a revision",
  "a discarded sandbox",
  "a consultation",
  "a raised budget",
  "a raised cap",
  "a credential",
  "a search",
  "a memory",
  "a scheduled run",
  "a delivered event",
  "an MCP effect",
  "an unknown MCP outcome",
];

function* goalsIn({ hosts, d1, model }) {
  const has = (rows: string) => d1.sqlite.prepare(`SELECT 1 FROM ${rows}`).get();
  if (has("memory_versions")) yield "a memory";
  if (has("deployment_runs WHERE body ->> '$.belay.status' = 'succeeded'")) yield "a scheduled run";
  if (model.requests.some(({ search }) => search)) yield "a search";
  for (const { seen, received, hasUsedSpare } of hosts.values()) {
    if (hasUsedSpare) yield "a call in a warm sandbox";
    if (received.some((text) => text.startsWith("Bearer *"))) yield "a credential";
    let wasAtBudget = false;
    let wasAtCap = false;
    for (const event of seen) {
      yield event.type;
      if (event.type === "user.message" && quoteIn(event)) yield "a delivered event";
      if (event.result === "needs_revision") yield "a revision";
      if (event.reason === "discarded") yield "a discarded sandbox";
      if (event.from_agent_name === "anthropic.advisor") yield "a consultation";
      wasAtBudget ||= event.type === "belay.limit_reached" && event.limit === "budget";
      if (wasAtBudget && event.type === "agent.tool_use") yield "a raised budget";
      wasAtCap ||= event.type === "belay.limit_reached" && event.limit === "allowance";
      if (wasAtCap && event.type === "agent.tool_use") yield "a raised cap";
      if (event.type !== "agent.mcp_tool_result") continue;
      if (textOf(event).startsWith("sent")) yield "an MCP effect";
      if (/outcome unknown/i.test(textOf(event))) yield "an unknown MCP outcome";
    }
  }
}

it("keeps the promises under random faults", { timeout: (RUNS + SPARE_RUNS) * 20_000 }, async () => {
  const missed = new Set(SIMULATION_SEED ? [] : GOALS);
  for (let run = 0; run < RUNS || (missed.size > 0 && run < RUNS + SPARE_RUNS); run++) {
    const kills = new Map();
    const world = await simulate(FIRST_SEED + run, { kills });
    for (const goal of [...kills.keys(), ...goalsIn(world)]) missed.delete(goal);
  }
  expect([...missed]).toEqual([]);
});

it("plays a seed the same way each time", async () => {
  const play = async () => {
    const { hosts, sent } = await simulate(FIRST_SEED, { steps: 20 });
    return [sent, [...hosts.values()].map(({ seen }) => seen.map((event) => `${event.type} ${event.processed_at}`))];
  };
  expect(await play()).toEqual(await play());
});
