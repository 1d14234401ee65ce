import { ADMIN } from "../../features/keys/access.ts";
import { crashSession, runtimeClient } from "../../runtime/methods.ts";
import { asJson, Routes } from "../http/router.ts";
import { Fault } from "./schemas.ts";

export const faultRoutes = new Routes("Drills");

faultRoutes.add(
  "POST /v1/belay/sessions/{id}/faults",
  "Kill a session's object or its sandbox, with no last checkpoint",
  {
    id: "injectFault",
    scopes: ADMIN,
    body: Fault,
    responses: { 202: { description: "It is dead. The session recovers by itself.", content: asJson(Fault) } },
  },
  async ({ c, env, params: { id }, body }) => {
    await (body.kill === "sandbox" ? runtimeClient(env, id).killSandbox() : crashSession(env, id));
    return c.json(body, 202);
  },
);
