// Prints a session's first tool result.
import { watchSession } from "belay/client";

const [baseURL, apiKey, sessionId] = process.argv.slice(2);
for await (const { event } of watchSession({ baseURL, apiKey, sessionId })) {
  if (event?.type !== "agent.tool_result") continue;
  console.log(event.content[0].text);
  break;
}
