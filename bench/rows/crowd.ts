import { setTimeout } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { MeteredBelay } from "../support/metered-belay.ts";
import { lookupCall } from "../support/player.ts";
import { RuntimeProbe } from "../support/runtime-probe.ts";
import { expectAtMost, rounded } from "../support/verdicts.ts";

const SESSIONS = 500;
const STEPS = 3;
const PIECES = 5;
const PIECE_MS = 1000;
const PATIENCE_MS = 180_000;
const ISOLATE_BYTES = 128e6;

interface Watched {
  id: string;
  /** The ids of the stored events that the socket has brought. */
  seen: string[];
  ended: Promise<void>;
}

async function watch(belay: MeteredBelay, stack: DisposableStack): Promise<Watched> {
  const id = await belay.newSession();
  const socket = await belay.socket(id, "after=start&event_deltas[]=agent.message");
  stack.defer(() => socket.terminate());
  const seen: string[] = [];
  const ended = Promise.withResolvers<void>();
  socket.on("close", () => ended.resolve());
  socket.on("message", (frame: Buffer) => {
    const event = JSON.parse(frame.toString());
    if (event.cursor) seen.push(event.id);
    if (event.type === "session.status_idle") ended.resolve();
  });
  return { id, seen, ended: ended.promise };
}

async function judge(belay: MeteredBelay, { id, seen }: Watched): Promise<{ failed: boolean; differs: boolean }> {
  const events = await Array.fromAsync(belay.server.client.beta.sessions.events.list(id));
  const results = events.filter((event) => event.type === "agent.tool_result" && !event.is_error);
  const last = events.at(-1);
  const finished = last?.type === "session.status_idle" && last.stop_reason.type === "end_turn";
  const stored = events.map((event) => event.id);
  return {
    failed: !finished || results.length !== STEPS || events.some(({ type }) => type === "session.error"),
    differs: !isDeepStrictEqual(seen, stored),
  };
}

export async function measureCrowd(): Promise<void> {
  using probe = await RuntimeProbe.create();
  await using belay = await MeteredBelay.start("isolate", probe.settings);
  using sockets = new DisposableStack();
  await belay.turn(await belay.newSession(), STEPS);
  const alone = (await probe.now()).isolateBytes;
  const crowd: Watched[] = [];
  while (crowd.length < SESSIONS) crowd.push(await watch(belay, sockets));

  // No first reply ends until every session is in the middle of one.
  const gathered = Promise.withResolvers<void>();
  let streaming = 0;
  async function* slowly(): AsyncGenerator<string> {
    yield "Well, ";
    if (++streaming === SESSIONS) gathered.resolve();
    await gathered.promise;
    for (let piece = 0; piece < PIECES; piece++) yield await setTimeout(PIECE_MS, "word ");
  }
  belay.model.script = ({ body }) => {
    const step = body.toString().split('"role":"tool"').length - 1;
    return { ...(step < STEPS ? lookupCall(step) : { text: "Done." }), preface: slowly() };
  };
  const start = performance.now();
  const { isolateBytes } = await probe.during(async () => {
    await Promise.all(crowd.map(({ id }) => belay.send(id)));
    await Promise.race([Promise.all(crowd.map(({ ended }) => ended)), setTimeout(PATIENCE_MS, null, { ref: false })]);
    return {};
  }, 2 * PIECE_MS);
  console.log(`${SESSIONS} sessions took ${rounded((performance.now() - start) / 1000)} s.`);

  const verdicts: Awaited<ReturnType<typeof judge>>[] = [];
  for (const watched of crowd) verdicts.push(await judge(belay, watched));
  const each = (isolateBytes - alone) / SESSIONS;
  console.log(`The isolate held ${rounded(alone / 1e6)} MB before and ${rounded(isolateBytes / 1e6)} MB at most.`);
  console.log(
    `That is ${rounded(each / 1e3)} kB a session, so ${rounded((ISOLATE_BYTES - alone) / each)} fit in 128 MB.`,
  );
  expectAtMost("sessions that failed", verdicts.filter(({ failed }) => failed).length, 0);
  expectAtMost("sockets that lost, doubled or reordered an event", verdicts.filter(({ differs }) => differs).length, 0);
}
