import {
  demandWellFormed,
  Refusal,
  type Frame,
  type Reply,
  type ScriptedError,
  type ScriptedReply,
  type Turn,
  type Wire,
  type Loose,
} from "./wire.ts";

export const TEST_KEY = "provider-test-key-5f1c9a";

export type Script = Reply[] | ((body: Loose, requestIndex: number) => Reply | Promise<Reply>);

/** A strict model API as a function from request to response, which also runs inside workerd. */
export interface Fake {
  /** A name that Belay knows it by. */
  model: string;
  /** An array is read by how many assistant turns a request holds, so a retry gets the same reply. */
  script: Script;
  /** The requests that it accepted. `at` is the time of arrival, from `Date.now()`. */
  requests: { body: Loose; headers: Record<string, string>; at: number }[];
  /** Why it refused the others. */
  refusals: string[];
  /** Replies that have begun, and that neither side has ended. */
  openStreams: number;
  /** The key that it wants, if any. */
  key: string | undefined;
  handle(request: Request): Promise<Response>;
}

function toTurn(reply: ScriptedReply, model: string, serial: number): Turn {
  const calls = (reply.calls ?? []).map((call, index) => ({
    id: call.id ?? `call_${serial}_${index}`,
    name: call.name,
    arguments: call.arguments ?? JSON.stringify(call.input ?? {}),
  }));
  const [reasoning, text] = [[reply.reasoning ?? []].flat(), [reply.text ?? []].flat()];
  return { model, serial, reasoning, text, calls, search: reply.search, stop: reply.stop };
}

function errorResponse(wire: Wire, { status, headers, message = "scripted failure", body }: ScriptedError): Response {
  return new Response(body ?? JSON.stringify(wire.errorBody(status, message)), {
    status,
    headers: { "content-type": "application/json", ...headers },
  });
}

function streamResponse(fake: Fake, wire: Wire, reply: ScriptedReply, frames: ReturnType<Wire["stream"]>): Response {
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  const writer = writable.getWriter();
  const write = (sse: string) => writer.write(new TextEncoder().encode(sse));
  let chunks = 0;
  async function send(batch: Frame[]) {
    for (const { sse, isText } of batch) {
      await write(sse);
      if (isText) await reply.between?.(chunks++, () => void write(wire.ping).catch(() => {}));
    }
  }
  async function play() {
    await send(frames.content);
    if (reply.stall) return;
    if (reply.cut === "reset") return writer.abort(new Error("connection reset"));
    if (reply.error) await send([wire.errorFrame(reply.error.status, reply.error.message ?? "scripted failure")]);
    else if (!reply.cut) await send(frames.ending);
    await writer.close();
  }
  fake.openStreams++;
  void writer.closed.catch(() => {}).then(() => fake.openStreams--);
  play().catch((error) => writer.abort(error).catch(() => {}));
  return new Response(readable, { headers: { "content-type": "text/event-stream" } });
}

export function createFake(wire: Wire): Fake {
  const refuse = (status: number, message: string) => {
    fake.refusals.push(message);
    return errorResponse(wire, { status, message });
  };
  const fake: Fake = {
    model: `${wire.prefix}/${wire.models[0]}`,
    script: [],
    requests: [],
    refusals: [],
    openStreams: 0,
    key: TEST_KEY,
    async handle(request) {
      const at = Date.now();
      const body = await request.json();
      const key = wire.keyOf(request.headers);
      if (fake.key && key !== fake.key) return refuse(401, `Incorrect API key provided: ${key}`);
      const model = wire.modelOf(new URL(request.url), body);
      if (!model || !wire.models.includes(model)) return refuse(404, `Not found: ${model ?? "this path"}`);
      try {
        demandWellFormed(body);
        wire.check(body, model, request.headers);
      } catch (error) {
        if (error instanceof Refusal) return refuse(400, error.message);
        throw error;
      }
      const serial = fake.requests.push({ body, headers: Object.fromEntries(request.headers), at });
      const reply = Array.isArray(fake.script)
        ? (fake.script[wire.assistantTurns(body)] ?? { text: "done" })
        : await fake.script(body, serial - 1);
      if ("status" in reply) return errorResponse(wire, reply);
      return streamResponse(fake, wire, reply, wire.stream(toTurn(reply, model, serial), body));
    },
  };
  return fake;
}
