import { CHAT_USAGE, chatFrames, compat } from "./compat.ts";
import { createFake } from "./fake.ts";
import { dataFrame, demand, type Wire, type Loose } from "./wire.ts";

const wire: Wire = {
  ...compat,
  prefix: "workers-ai",
  models: ["@cf/zai-org/glm-4.7-flash", "@cf/mistralai/mistral-small-3.1-24b-instruct"],
  modelOf: (url) => url.pathname.slice(1),
  check(body, model, headers) {
    // Mistral's template wants an assistant's turn, be it empty, between a result and the user's next.
    const isMistral = model.includes("mistral");
    const follows = (role: string, index: number) => isMistral && body.messages[index - 1]?.role === role;
    demand(
      !body.messages.some(({ role }: Loose, i: number) => role === "user" && follows("tool", i)),
      "user after tool",
    );
    const spoken = body.messages.filter(
      (said: Loose, i: number) => said.content || said.tool_calls || !follows("tool", i),
    );
    compat.check({ ...body, messages: spoken }, model, headers);
    for (const { content, tool_calls = [] } of body.messages) {
      demand(content !== null, "content may not be null");
      demand(!Array.isArray(content) || content.every(({ type }) => type !== "file"), "files are not supported");
      for (const { id } of tool_calls) demand(!isMistral || /^[a-z\d]{9}$/i.test(id), "bad call id");
    }
  },
  errorBody: (_, message) => ({ name: "AiError", success: false, errors: [{ message }] }),
  ping: dataFrame({ choices: [] }).sse,
  stream(turn) {
    // Each chunk tells its own usage, and a last one in another format tells the total.
    const { content, finish, done } = chatFrames(turn, { usage: { prompt_tokens: 0, completion_tokens: 1 } });
    return { content, ending: [finish, dataFrame({ response: "", usage: CHAT_USAGE }), done] };
  },
};

/** A strict stand-in for the `AI` binding, with the `settings` that bind it. */
export function createWorkersAi() {
  const fake = createFake(wire);
  fake.key = undefined;
  const AI = {
    async run(model: string, input: unknown, { extraHeaders, returnRawResponse, signal, ...others }: Loose) {
      demand(returnRawResponse && signal, "expected a raw response and a signal");
      demand(Object.keys(others).length === 0, `unexpected options: ${Object.keys(others).join()}`);
      const init = { method: "POST", headers: extraHeaders, body: JSON.stringify(input) };
      return fake.handle(new Request(`http://binding.invalid/${model}`, init));
    },
  };
  return Object.assign(fake, { settings: { AI } });
}
