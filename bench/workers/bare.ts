// The floor: a fetch loop in a Durable Object that writes a row for each message, checks nothing and resumes nothing.

import { DurableObject } from "cloudflare:workers";
import { type Held, lookUp, TOOL } from "../support/workload.ts";
import { heldBy, metered, written } from "./meter.ts";

interface Env {
  MODEL_URL: string;
  CONTENDER: DurableObjectNamespace<Contender>;
}

interface Message {
  role: string;
  content?: string;
  tool_call_id?: string;
  tool_calls?: { id: string; function: { arguments: string } }[];
}

const parameters = { type: "object", properties: { number: { type: "number" } }, required: ["number"] };
const tools = [{ type: "function", function: { ...TOOL, parameters } }];

export class Contender extends DurableObject<Env> {
  constructor(ctx: DurableObjectState, env: Env) {
    super(metered(ctx), env);
  }

  async turn(): Promise<void> {
    const { sql } = this.ctx.storage;
    sql.exec("CREATE TABLE IF NOT EXISTS messages (body TEXT)");
    const messages: Message[] = [];
    const add = (message: Message): void => {
      messages.push(message);
      sql.exec("INSERT INTO messages VALUES (?)", JSON.stringify(message));
    };
    for (add({ role: "user", content: "Go." }); ;) {
      const body = JSON.stringify({ model: "bench", stream: true, tools, messages });
      const response = await fetch(`${this.env.MODEL_URL}/chat/completions`, { method: "POST", body });
      const [event = ""] = (await response.text()).split("\n");
      const reply: Message = JSON.parse(event.slice("data: ".length)).choices[0].delta;
      add(reply);
      const [call] = reply.tool_calls ?? [];
      if (!call) return;
      add({ role: "tool", tool_call_id: call.id, content: lookUp(JSON.parse(call.function.arguments).number) });
    }
  }

  ping(): void {}

  held(): Promise<Held> {
    return heldBy(this.ctx);
  }
}

/** `/written` reads the meter, and `/METHOD/NAME` calls a method of the object of that name. */
export default {
  async fetch(request, env) {
    const [, method, name = ""] = new URL(request.url).pathname.split("/");
    if (method === "written") return Response.json(written());
    return Response.json((await env.CONTENDER.getByName(name)[method as "turn" | "ping" | "held"]()) ?? null);
  },
} satisfies ExportedHandler<Env>;
