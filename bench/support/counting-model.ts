import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

const BYTES_PER_TOKEN = 4;

export type Reply = { text: string } | { call: { name: string; input: object } };

export interface CountingModel extends AsyncDisposable {
  baseUrl: string;
}

/** An OpenAI-compatible server that checks nothing, so that it takes no time, and counts tokens as a real one would. */
export async function startCountingModel(
  answer: (request: { hasTools: boolean }) => Promise<Reply>,
): Promise<CountingModel> {
  let calls = 0;
  const streamFor = async (body: string): Promise<string> => {
    const reply = await answer({ hasTools: body.includes('"tools":[{') });
    const call = "call" in reply && { name: reply.call.name, arguments: JSON.stringify(reply.call.input) };
    const delta =
      "text" in reply ? { content: reply.text } : { tool_calls: [{ index: 0, id: `call_${++calls}`, function: call }] };
    const usage = { prompt_tokens: Math.ceil(body.length / BYTES_PER_TOKEN), completion_tokens: 20 };
    const chunk = { choices: [{ index: 0, delta, finish_reason: call ? "tool_calls" : "stop" }], usage };
    return `data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`;
  };
  const server = createServer({ keepAliveTimeout: 0, noDelay: true }, (request, response) => {
    text(request)
      .then(streamFor)
      .then((stream) => response.writeHead(200, { "content-type": "text/event-stream" }).end(stream))
      .catch(() => response.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    async [Symbol.asyncDispose]() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };
}
