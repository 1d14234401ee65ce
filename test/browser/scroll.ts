// Measures how the console opens and scrolls a session of 10,000 events. It asserts nothing.
import { setTimeout as sleep } from "node:timers/promises";
import { startProvider } from "../support/providers/index.ts";
import { launchBelay } from "../support/server.ts";
import { launchChromium } from "./chromium.ts";

const STEPS = 400;
const FRAMES = 600;
const FRAME_PX = 150;

function reply(step: number) {
  if (step >= STEPS) return { text: "The end." };
  const commands = Array.from({ length: 9 }, (_, n) => ({
    name: "bash",
    input: { command: `seq ${step} ${step + n}` },
  }));
  const write = { name: "write", input: { file_path: "notes", content: `step ${step}\nis done\n` } };
  return { text: `Step **${step}**:\n\n- count with \`seq\`\n- take a note`, calls: [...commands, write, commands[0]] };
}

async function longSession({ beta }, model: string) {
  const agent = await beta.agents.create({ name: "long", model, tools: [{ type: "agent_toolset_20260401" }] });
  const environment = await beta.environments.create({ name: "long" });
  const initial_events = [{ type: "user.message", content: [{ type: "text", text: "Count." }] }];
  const { id } = await beta.sessions.create({ agent: agent.id, environment_id: environment.id, initial_events });
  while ((await beta.sessions.retrieve(id)).status !== "idle") await sleep(1000);
  const events = await Array.fromAsync(beta.sessions.events.list(id, { include: "belay", limit: 1000 }));
  return { id, events: events.length };
}

/** Runs in the page. */
async function scrollUp({ frames, pixels }) {
  const scroller = document.querySelector(".follow-end .scroller");
  const result = { gaps: [], mostRows: 0, badFrames: 0 };
  let last = await new Promise(requestAnimationFrame);
  for (let frame = 0; frame < frames; frame++) {
    const row = document.elementFromPoint(innerWidth / 2, innerHeight / 3).closest(".row");
    const top = row?.getBoundingClientRect().top;
    scroller.scrollTop -= pixels;
    const now = await new Promise(requestAnimationFrame);
    result.gaps.push(now - last);
    last = now;
    result.mostRows = Math.max(result.mostRows, document.querySelectorAll(".row").length);
    if (!row || Math.abs(row.getBoundingClientRect().top - top - pixels) > 1) result.badFrames++;
  }
  return result;
}

await using started = new AsyncDisposableStack();
const close = (thing) => thing.close();
const model = started.adopt(await startProvider("anthropic"), close);
model.script = (_, step) => {
  model.requests.fill(null);
  return reply(step);
};
const belay = started.adopt(await launchBelay({ tier: "isolate", settings: model.settings }), close);
const { id, events } = await longSession(belay.client, model.model);

const page = await started.adopt(await launchChromium(), close).newPage();
await page.goto(/http\S+#sign-in=\S+/.exec(belay.output)[0]);
await page.getByRole("table").waitFor();
const openedAt = performance.now();
await page.goto(`${belay.url}/#/sessions/${id}`);
await page.getByText("The end.").waitFor();
console.log(`${events} events, opened in ${Math.round(performance.now() - openedAt)} ms`);

const devtools = await page.context().newCDPSession(page);
await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
const { gaps, mostRows, badFrames } = await page.evaluate(scrollUp, { frames: FRAMES, pixels: FRAME_PX });
const { metrics } = await devtools.send("Performance.getMetrics");
const cpuMs = (1000 * metrics.find(({ name }) => name === "TaskDuration").value) / FRAMES;
const gap = (share: number) => gaps.toSorted((a, b) => a - b)[Math.floor(share * FRAMES)].toFixed(1);
console.log(`${FRAMES} frames of ${FRAME_PX} px: ${gap(0.5)} ms at the median, ${gap(0.95)} ms at the 95th percentile`);
console.log(
  `${cpuMs.toFixed(1)} ms of main-thread CPU a frame, ${badFrames} blank or jumping, at most ${mostRows} rows in the page`,
);
