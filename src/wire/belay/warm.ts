import { z } from "zod";
import { SEND } from "../../features/keys/access.ts";
import { WARM_METHODS } from "../../features/warm/index.ts";
import { sessionClient } from "../../runtime/rpc.ts";
import { namedObject, namedStrictObject } from "../../store/fields.ts";
import { Routes } from "../http/router.ts";

export const warmRoutes = new Routes("Sessions");

const WarmParams = namedStrictObject("WarmParams", {
  only_if_likely: z.boolean().optional().describe("Starts nothing unless such turns usually need a sandbox."),
});

const Warmth = namedObject("SessionWarmth", {
  type: z.literal("session_warmth"),
  has_sandbox: z.boolean().describe("Whether a sandbox runs or has been asked for. The request may still fail."),
});

warmRoutes.add(
  "POST /v1/belay/sessions/{id}/warm",
  "Start a session's sandbox ahead of a message, if there is one to spare",
  { id: "warmSession", scopes: SEND, body: WarmParams, answer: Warmth, says: "It does not wait for the sandbox." },
  async ({ env, params, body }) => {
    const session = sessionClient(env, params.id, WARM_METHODS);
    const has_sandbox = await session.warm(body.only_if_likely === true);
    return { type: "session_warmth", has_sandbox };
  },
);
