// Cloudflare's Think, with the AI SDK provider that Belay uses for the same model.

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { Think } from "@cloudflare/think";
import { getAgentByName } from "agents";
import { tool } from "ai";
import { z } from "zod";
import { lookUp, TOOL } from "../support/workload.ts";
import { heldBy, metered, written } from "../workers/meter.ts";

const lookup = tool({
  description: TOOL.description,
  inputSchema: z.object({ number: z.number() }),
  execute: ({ number }) => lookUp(number),
});

export class Contender extends Think {
  maxSteps = 1_000_000;

  constructor(ctx, env) {
    super(metered(ctx), env);
  }

  getModel() {
    return createOpenAICompatible({ name: "bench", baseURL: this.env.MODEL_URL, includeUsage: true })("bench");
  }

  getTools() {
    return { [TOOL.name]: lookup };
  }

  /** The others offer the model no file tools either. */
  beforeTurn() {
    return { activeTools: [TOOL.name] };
  }

  async turn() {
    const { status } = await this.runTurn({ input: "Go." });
    if (status !== "completed") throw new Error(`The turn ended as ${status}.`);
  }

  held() {
    return heldBy(this.ctx);
  }
}

export default {
  async fetch(request, env) {
    const [, method, name] = new URL(request.url).pathname.split("/");
    const answer = method === "written" ? written() : await (await getAgentByName(env.CONTENDER, name))[method]();
    return Response.json(answer ?? null);
  },
};
