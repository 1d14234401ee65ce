import type { ModelReply, ModelRequest } from "../core/ports/model.ts";
import type { Env, Settings } from "../env.ts";
import { causeOf, type Fault, streamError } from "./fault.ts";
import type { AttemptMonitor } from "./monitor.ts";
import { modelNameProblem, parseModelName } from "./names.ts";
import { toPrompt } from "./prompt.ts";
import type { Provider, Quirks } from "./provider.ts";
import type { ReplyBuilder } from "./reply.ts";
import type { RequestFiles } from "./request-files.ts";
import { modelBehind, readEndpoint, readModelFacts, SettingError } from "./settings.ts";
import { toTool } from "./tools.ts";

export type ModelEnv = Settings & Pick<Env, "AI">;

interface AttemptContext {
  env: ModelEnv;
  transport: typeof fetch;
  files: RequestFiles;
  monitor: AttemptMonitor;
  reply: ReplyBuilder;
  quirks: Quirks;
}

/** Imported lazily: each SDK takes tens of milliseconds to load, and a Worker has one second to start. */
const HTTP_PROVIDERS = {
  anthropic: () => import("./providers/anthropic.ts"),
  openai: () => import("./providers/openai.ts"),
  google: () => import("./providers/google.ts"),
  compat: () => import("./providers/compat.ts"),
};

const NO_AI_BINDING =
  "Workers AI needs the AI binding of wrangler.toml, which only a deployed Belay has. " +
  "To use it under belay dev, set BELAY_COMPAT_BASE_URL to its OpenAI-compatible endpoint and name a compat/ model.";

/**
 * Providers whose deployments need a rewrite: the SDK gets the real model's id to choose its fields by, and the request
 * body gets the deployment's name.
 */
const HAS_DEPLOYMENTS = new Set(["anthropic", "openai"]);

function toDeployment(transport: typeof fetch, model: string): typeof fetch {
  return (input, init) => {
    if (typeof init?.body !== "string") throw new Error("A request to the model has no text to name a deployment in.");
    return transport(input, { ...init, body: JSON.stringify({ ...(JSON.parse(init.body) as object), model }) });
  };
}

async function connect(
  request: ModelRequest,
  { env, transport, files, monitor, quirks }: AttemptContext,
): Promise<Provider> {
  const name = parseModelName(request.model);
  if (!name) throw new SettingError(modelNameProblem(request.model));
  const facts = readModelFacts(env, name);
  const { effort, cacheKey, search } = request;
  const behind = modelBehind(name, facts);
  const id = behind.provider === name.provider && HAS_DEPLOYMENTS.has(name.provider) ? behind.id : name.id;
  const target = {
    id,
    quirks,
    effort,
    cacheKey,
    search,
    maxOutputTokens: request.outputTokens ?? facts.max_output_tokens,
  };
  let provider: Provider;
  if (name.provider === "workers-ai") {
    if (!env.AI) throw new SettingError(NO_AI_BINDING);
    provider = (await import("./providers/workers-ai.ts")).connect(target, env.AI, monitor, files);
  } else {
    const send = files.wrap(monitor.wrap(transport));
    const connection = {
      ...readEndpoint(env, { provider: name.provider, server: name.server }),
      fetch: id === name.id ? send : toDeployment(send, name.id),
      signal: monitor.signal,
    };
    provider = (await HTTP_PROVIDERS[name.provider]()).connect(target, connection);
  }
  const mediaTypes = provider.dialect.mediaTypes.filter(
    (type) => facts.media_types?.some((own) => own === type) ?? true,
  );
  return { ...provider, dialect: { ...provider.dialect, mediaTypes } };
}

async function stream(request: ModelRequest, attempt: AttemptContext): Promise<ModelReply | Fault> {
  const { monitor, reply } = attempt;
  const provider = await connect(request, attempt);
  const prompt = toPrompt(request, provider.dialect);
  provider.finishPrompt?.(prompt);
  const own = provider.searchTool ? [{ type: "provider", name: "web_search", ...provider.searchTool } as const] : [];
  const tools = [...request.tools.map((tool) => toTool(tool, provider.dialect)), ...own];
  const response = await provider.model.doStream({ ...provider.options, prompt, tools, abortSignal: monitor.signal });
  // Cancelling would send an error back through the SDK's pipes. The monitor closes the connection.
  for await (const event of response.stream.values({ preventCancel: true })) {
    if (monitor.signal.aborted) break;
    monitor.eventRead();
    const fault = reply.add(event);
    if (fault) return fault;
  }
  return reply.end();
}

/** Never throws, and leaves no timer or connection behind. */
export async function runAttempt(request: ModelRequest, attempt: AttemptContext): Promise<ModelReply | Fault> {
  const { monitor } = attempt;
  const streamed = stream(request, attempt).catch((error: unknown): Fault => {
    if (error instanceof SettingError) return { type: "permanent", message: error.message };
    if (monitor.began) return streamError(error);
    return { type: "permanent", message: `The request could not be built: ${causeOf(error)}` };
  });
  const outcome = await Promise.race([monitor.failed, streamed]);
  if (outcome.type === "reply") monitor.release();
  else monitor.fail(outcome);
  return outcome;
}
