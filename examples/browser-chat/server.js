// Serves the page, and gives it tokens for one session. The key stays here.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import Anthropic from "@anthropic-ai/sdk";

const { BELAY_URL = "http://127.0.0.1:8787", BELAY_API_KEY, MODEL = "demo", PORT = "3000" } = process.env;
if (!BELAY_API_KEY) throw new Error("Set BELAY_API_KEY.");
const client = new Anthropic({ baseURL: BELAY_URL, apiKey: BELAY_API_KEY, authToken: null });

const tools = [{ type: "agent_toolset_20260401" }];
const agent = await client.beta.agents.create({ name: "chat", model: MODEL, tools });
const environment = await client.beta.environments.create({ name: "offline" });
const session = await client.beta.sessions.create({ agent: agent.id, environment_id: environment.id });
const route = `/v1/belay/sessions/${session.id}`;
const page = readFileSync(new URL("index.html", import.meta.url));

const server = createServer(async (request, response) => {
  if (request.method !== "POST") return response.setHeader("content-type", "text/html").end(page);
  // A real site checks who is asking here, and finds that person's session.
  try {
    const { token } = await client.post(`${route}/tokens`, { body: { scopes: ["send"] } });
    response.end(`${BELAY_URL.replace(/^http/, "ws")}${route}/ws?access_token=${token}`);
  } catch (error) {
    console.error(error.message);
    response.writeHead(502).end();
  }
});
server.listen(Number(PORT), "127.0.0.1", () => console.log(`Open http://127.0.0.1:${server.address().port}`));
