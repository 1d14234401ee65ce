import { WATCH } from "../../features/keys/access.ts";
import { Routes } from "../http/router.ts";
import { CommandOutput } from "./schemas.ts";
import { belaySession } from "./session.ts";

export const outputRoutes = new Routes("Events");

outputRoutes.add(
  "GET /v1/belay/sessions/{id}/calls/{tool_use_id}/output",
  "Read the newest output of a running command or job",
  { id: "readCommandOutput", scopes: WATCH, answer: CommandOutput, says: "What the sandbox holds at this moment." },
  ({ env, params: { id, tool_use_id } }) => belaySession(env, id).readCommandOutput(tool_use_id),
);
