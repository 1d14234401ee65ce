import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

const BYTES_PER_TOKEN = 4;

export interface Call {
  name: string;
  input: object;
}

export type Reply = ({ text: string } | { call: Call | Call[] }) & {
  /** Text that is streamed first, each piece when it comes. */
  preface?: AsyncIterable<string>;
};

export type Script = (request: { hasTools: boolean; body: Buffer }) => Promise<Reply> | Reply;

export interface CountingModel extends AsyncDisposable {
  baseUrl: string;
}

/** An OpenAI-compatible server that checks nothing, so that it takes no time, and counts tokens as a real one would. */
export async function startCountingModel(answer: Script): Promise<CountingModel> {
  let calls = 0;
  const respond = async (body: Buffer, response: ServerResponse): Promise<void> => {
    const reply = await answer({ hasTools: body.includes('"tools":[{'), body });
    const id = ++calls;
    const toolCalls = ("call" in reply ? [reply.call].flat() : []).map(({ name, input }, index) => ({
      index,
      id: index === 0 ? `call_${id}` : `call_${id}_${index}`,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    }));
    const message = { role: "assistant", ...("text" in reply ? { content: reply.text } : { tool_calls: toolCalls }) };
    const usage = { prompt_tokens: Math.ceil(body.length / BYTES_PER_TOKEN), completion_tokens: 20 };
    const ending = (choice: object): string => {
      const choices = [{ index: 0, ...choice, finish_reason: "call" in reply ? "tool_calls" : "stop" }];
      return JSON.stringify({ id: `reply_${id}`, choices, usage });
    };
    const streams = body.includes('"stream":true');
    response.writeHead(200, { "content-type": streams ? "text/event-stream" : "application/json" });
    if (!streams) return void response.end(ending({ message }));
    for await (const content of reply.preface ?? []) {
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta: { content } }] })}\n\n`);
    }
    response.end(`data: ${ending({ delta: message })}\n\ndata: [DONE]\n\n`);
  };
  const server = createServer({ keepAliveTimeout: 0, noDelay: true }, (request, response) => {
    buffer(request)
      .then((body) => respond(body, response))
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
