// The one file that loads the MCP library, which costs start-up time. Import it with `import()`.
import { Client, ProtocolError, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import type { CallToolResult, RequestOptions, Tool } from "@modelcontextprotocol/client";
import type { JsonObject } from "../core/ports/model.ts";
import { LIMITS } from "../limits.ts";
import { untilAborted, within } from "../sandbox/deadline.ts";
import type { Exchange } from "./exchange.ts";

type SendArguments = Parameters<StreamableHTTPClientTransport["send"]>;

/** A conversation with one server, for one exchange at a time. Between exchanges it holds no socket and no timer. */
export class Connection {
  readonly #client = new Client(
    { name: "belay", version: "1" },
    // Fulfilling a request for input would send the call again.
    { versionNegotiation: { mode: "auto" }, inputRequired: { autoFulfill: false }, listMaxPages: LIMITS.mcpListPages },
  );
  readonly #transport: StreamableHTTPClientTransport;
  #exchange: Exchange;
  #lastNotice: Promise<unknown> = Promise.resolve();
  readonly #unanswered = new Set<unknown>();

  constructor(exchange: Exchange) {
    this.#exchange = exchange;
    this.#transport = new StreamableHTTPClientTransport(new URL(exchange.url), {
      fetch: (url, init) => this.#exchange.fetch(new URL(url), init ?? {}),
    });
    const send = this.#transport.send.bind(this.#transport);
    this.#transport.send = (message, options) => this.#watch(send, [message, options]);
    // The client calls this before its own handler.
    this.#transport.onmessage = (message) => {
      if (!("method" in message)) this.#unanswered.delete(message.id);
    };
  }

  /** Whether the server keeps state for this connection. */
  get isStateful(): boolean {
    return this.#transport.sessionId !== undefined;
  }

  open(): Promise<void> {
    return this.#request((options) => this.#client.connect(this.#transport, options));
  }

  /** False if the server has forgotten it. Asking first means that a call never has to be sent a second time. */
  async resume(exchange: Exchange): Promise<boolean> {
    this.#exchange = exchange;
    try {
      await this.#request((options) => this.#client.ping(options));
      return true;
    } catch (error) {
      return error instanceof ProtocolError;
    }
  }

  async list(): Promise<Tool[]> {
    if (!this.#client.getServerCapabilities()?.tools) return [];
    const { tools } = await this.#request((options) => this.#client.listTools({}, { ...options, cacheMode: "bypass" }));
    return tools;
  }

  /** Given the tool's definition, the library neither lists the tools nor repeats the call. */
  async call(name: string, inputSchema: JsonObject, input: JsonObject): Promise<CallToolResult> {
    const toolDefinition = { name, inputSchema: { ...inputSchema, type: "object" as const } };
    try {
      return await this.#request((options) =>
        this.#client.callTool({ name, arguments: input }, { ...options, toolDefinition }),
      );
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      return { content: [{ type: "text", text: `MCP error ${error.code}: ${error.message}` }], isError: true };
    }
  }

  /** Never throws. A notice that a call is cancelled gets a moment to leave. */
  async close(): Promise<void> {
    await within({ what: "A notice", ms: LIMITS.mcpCancelMs }, () => this.#lastNotice).catch(() => undefined);
    await Promise.allSettled([this.#client.close(), this.#transport.close()]);
  }

  /** The exchange has the deadline, so the library's own is set beyond it. */
  #request<T>(work: (options: RequestOptions) => Promise<T>): Promise<T> {
    const { signal } = this.#exchange;
    return untilAborted(signal, () => work({ signal, timeout: 2 * LIMITS.mcpCallMs }));
  }

  /** The library would wait out its deadline for an answer whose stream has ended. */
  #watch(send: (...sent: SendArguments) => Promise<void>, [message, options]: SendArguments): Promise<void> {
    if (!("method" in message && "id" in message)) return (this.#lastNotice = send(message, options));
    // While the library asks which protocol the server speaks, it keeps the answers to itself.
    if (message.method === "server/discover") return send(message, options);
    const exchange = this.#exchange;
    this.#unanswered.add(message.id);
    const onRequestStreamEnd = (): void => {
      if (this.#unanswered.has(message.id)) exchange.abort(new Error("The connection ended before the answer came."));
    };
    return send(message, { ...options, onRequestStreamEnd });
  }
}
