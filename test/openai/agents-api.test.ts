// OpenAI's own SDK against a real server, with only its address and its key changed. The suites share the server.
import { afterAll } from "vitest";
import { useBelay } from "../e2e/support.ts";
import { MCP_HOST } from "../mcp/server.ts";
import { testTiers } from "../support/server.ts";
import "./sessions.suite.ts";
import "./outcomes.suite.ts";
import "./mcp.suite.ts";
import "./structured-output.suite.ts";
import "./resources.suite.ts";
import "./requests.suite.ts";
import { desk, shareRig } from "./support.ts";

let http;
async function settings() {
  http = await desk.listen();
  return { BELAY_EGRESS_HOSTS: JSON.stringify({ [MCP_HOST]: http.origin }) };
}

shareRig(useBelay(testTiers().at(-1), { settings }));
afterAll(() => http.close());
