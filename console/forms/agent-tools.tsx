// The API has one list of tools. The form has the built-in ones, MCP servers and custom tools apart.
import type { VNode } from "preact";
import { counted } from "../../src/client/text.ts";
import { WEB_TOOLS } from "../../src/features/web/names.ts";
import { SANDBOX_TOOLS } from "../../src/sandbox/tools/names.ts";
import type { BuiltInToolset, ToolConfig, ToolState } from "../../src/wire/anthropic/schemas/agent-tools.ts";
import type { Agent } from "../../src/wire/anthropic/schemas/agents.ts";
import { Choice, Input, Select } from "../ui/field.tsx";
import { List, parseJson, Rows, rowsOf, Section } from "../ui/fields.tsx";
import type { Values } from "../ui/values.ts";

const TOOLSET = "agent_toolset_20260401";

/** An agent, or a session's copy of one. */
type WithTools = Pick<Agent, "tools" | "mcp_servers">;

export const POLICIES = { always_allow: "Allow", auto: "Ask unless it only reads", always_ask: "Ask for every call" };
const SETTINGS = { ...POLICIES, off: "Off" };

/** A tool's policy, or `off`. */
function settingOf(state: ToolState | undefined): string {
  return state === undefined ? "" : state.enabled ? state.permission_policy.type : "off";
}

/** A tool that is off keeps its policy. */
function stateOf(use: string, before?: ToolState): ToolState {
  if (use === "off") return { enabled: false, permission_policy: before?.permission_policy ?? { type: "always_ask" } };
  return { enabled: true, permission_policy: { type: use } as ToolState["permission_policy"] };
}

export function toolsetOf(agent: WithTools | undefined): BuiltInToolset | undefined {
  return agent?.tools.find((tool) => tool.type === TOOLSET);
}

function configOf(agent: WithTools | undefined, name: string): ToolConfig | undefined {
  return toolsetOf(agent)?.configs.find((config) => config.name === name);
}

interface WebOptions {
  allowed_domains?: string[] | undefined;
  blocked_domains?: string[] | undefined;
}

function WebFields({ name, config }: { name: string; config: ToolConfig | undefined }): VNode {
  const { allowed_domains, blocked_domains } = (config ?? {}) as WebOptions;
  const shown = new Set(["type", "name", "enabled", "permission_policy", "allowed_domains", "blocked_domains"]);
  const others = Object.entries(config ?? {}).filter(([key, value]) => !shown.has(key) && value !== null);
  const hint = name === "web_fetch" ? "max_content_tokens and url_sources" : "user_location";
  return (
    <div class="pair">
      <Select
        label={name}
        name={`tools.${name}.use`}
        options={{ "": "As under Approvals, if online", ...SETTINGS }}
        initial={settingOf(config)}
      />
      <Input
        label={`Other options of ${name}`}
        hint={`As JSON: ${hint}.`}
        name={`tools.${name}.others`}
        initial={others.length > 0 ? JSON.stringify(Object.fromEntries(others)) : ""}
      />
      <Input
        label={`Allowed domains of ${name}`}
        name={`tools.${name}.allowed`}
        initial={allowed_domains?.join(", ")}
      />
      <Input
        label={`Blocked domains of ${name}`}
        name={`tools.${name}.blocked`}
        initial={blocked_domains?.join(", ")}
      />
    </div>
  );
}

function configFrom({ changed, text, words }: Values, name: string, before: ToolConfig | undefined): object[] {
  const path = `tools.${name}`;
  if (!changed(path)) return before ? [before] : [];
  const hasOptions = ["allowed", "blocked", "others"].some((option) => text(`${path}.${option}`));
  const use = text(`${path}.use`) ?? (hasOptions ? text("tools.default") : undefined);
  if (use === undefined) return [];
  const domains = (field: string): string[] | undefined => (text(field) ? words(field) : undefined);
  const others = parseJson(text(`${path}.others`) ?? "{}", `Other options of ${name}`);
  const filters = { allowed_domains: domains(`${path}.allowed`), blocked_domains: domains(`${path}.blocked`) };
  return [{ ...others, name, ...stateOf(use, before), ...filters }];
}

function toolsetFrom(values: Values, agent: WithTools | undefined): object[] {
  const names = new Set([...(toolsetOf(agent)?.configs ?? []).map(({ name }) => name), ...SANDBOX_TOOLS, ...WEB_TOOLS]);
  const configs = [...names].flatMap((name) => configFrom(values, name, configOf(agent, name)));
  const use = values.text("tools.default") ?? "off";
  const before = toolsetOf(agent)?.default_config;
  if (use === "off" && configs.length === 0 && !before) return [];
  return [{ type: TOOLSET, default_config: stateOf(use, before), configs }];
}

type NamedState = ToolState & { name: string };

function namedState(tool: NamedState, set: (changes: Partial<NamedState>) => void): VNode {
  return (
    <>
      <Input label="Tool" required initial={tool.name} set={(name) => set({ name: name.trim() })} />
      <Choice label="Calls" options={SETTINGS} value={settingOf(tool)} set={(use) => set(stateOf(use, tool))} />
    </>
  );
}

interface Server {
  name: string;
  url: string;
  default_config: ToolState;
  configs: NamedState[];
}

const ASK = stateOf("always_ask");

function serversOf({ mcp_servers, tools }: WithTools): Server[] {
  return mcp_servers.map(({ name, url }) => {
    const toolset = tools.filter((tool) => tool.type === "mcp_toolset").find((tool) => tool.mcp_server_name === name);
    return { name, url, default_config: toolset?.default_config ?? ASK, configs: toolset?.configs ?? [] };
  });
}

export function McpSection({ agent }: { agent: WithTools | undefined }): VNode {
  const blank = { name: "", url: "", default_config: ASK, configs: [] };
  const hint = "A server's token goes in a vault, and its host must be one that the environment allows.";
  return (
    <Section title="MCP servers" note={agent?.mcp_servers.map(({ name }) => name).join(", ")}>
      <Rows<Server>
        name="mcp_servers"
        label="Servers"
        noun="MCP server"
        {...{ blank, hint }}
        initial={agent && serversOf(agent)}
      >
        {({ name, url, default_config, configs }, set) => (
          <>
            <Input label="Server name" required initial={name} set={(text) => set({ name: text.trim() })} />
            <Input label="URL" required initial={url} set={(text) => set({ url: text.trim() })} />
            <Choice
              label="Its tools"
              options={SETTINGS}
              value={settingOf(default_config)}
              set={(use) => set({ default_config: stateOf(use, default_config) })}
            />
            <List noun="exception" blank={{ name: "", ...ASK }} items={configs} set={(next) => set({ configs: next })}>
              {namedState}
            </List>
          </>
        )}
      </Rows>
    </Section>
  );
}

interface Custom {
  name: string;
  description: string;
  schema: string;
  policy: string;
}

function customToolsOf({ tools }: WithTools): Custom[] {
  return tools
    .filter((tool) => tool.type === "custom")
    .map(({ name, description, input_schema, permission_policy }) => ({
      name,
      description,
      schema: JSON.stringify(input_schema, null, 2),
      policy: permission_policy?.type ?? "",
    }));
}

function CustomTools({ agent }: { agent: WithTools | undefined }): VNode {
  const blank = { name: "", description: "", schema: '{ "type": "object" }', policy: "" };
  const hint = "Your own program answers their calls.";
  return (
    <Rows<Custom>
      name="tools.custom"
      label="Custom tools"
      noun="custom tool"
      {...{ blank, hint }}
      initial={agent && customToolsOf(agent)}
    >
      {(tool, set) => (
        <>
          <Input label="Tool" required initial={tool.name} set={(name) => set({ name: name.trim() })} />
          <Choice
            label="Calls"
            options={{ "": "No policy", ...POLICIES }}
            value={tool.policy}
            set={(policy) => set({ policy })}
          />
          <Input label="What it does" rows={2} initial={tool.description} set={(description) => set({ description })} />
          <Input label="Input schema" rows={4} required initial={tool.schema} set={(schema) => set({ schema })} />
        </>
      )}
    </Rows>
  );
}

export function ApprovalsField({ agent }: { agent: WithTools | undefined }): VNode {
  const initial = agent && (settingOf(toolsetOf(agent)?.default_config) || "off");
  return (
    <Select
      label="Approvals"
      hint="For each built-in tool that has no setting of its own."
      name="tools.default"
      options={SETTINGS}
      initial={initial}
    />
  );
}

function ServerTools({ tools }: { tools: NamedState[] }): VNode {
  return (
    <Rows<NamedState>
      name="belay.tools"
      label="Server tools"
      hint="From this server's belay.config.ts."
      noun="server tool"
      initial={tools}
      blank={{ name: "", ...stateOf("always_allow") }}
    >
      {namedState}
    </Rows>
  );
}

/** A session's server tools cannot change, so its form gives none. */
export function ToolsSection({
  agent,
  serverTools,
}: {
  agent: WithTools | undefined;
  serverTools?: NamedState[];
}): VNode {
  const own = [toolsetOf(agent)?.configs, agent && customToolsOf(agent), serverTools].flatMap(
    (tools): object[] => tools ?? [],
  );
  return (
    <Section title="Tools" param="tools" note={own.length > 0 && `${counted(own.length, "tool")} set`}>
      <div class="pair">
        {SANDBOX_TOOLS.map((name) => (
          <Select
            key={name}
            label={name}
            name={`tools.${name}.use`}
            options={{ "": "As under Approvals", ...SETTINGS }}
            initial={settingOf(configOf(agent, name))}
          />
        ))}
      </div>
      {WEB_TOOLS.map((name) => (
        <WebFields key={name} name={name} config={configOf(agent, name)} />
      ))}
      <CustomTools agent={agent} />
      {serverTools && <ServerTools tools={serverTools} />}
    </Section>
  );
}

function identityOf(tool: object): string {
  const { type, name, mcp_server_name } = tool as Record<string, string | undefined>;
  return `${type} ${name ?? mcp_server_name}`;
}

/** The request's `tools` and `mcp_servers`, which must agree. Those tools that stay keep their order. */
export function toolsFrom(values: Values, agent: WithTools | undefined): object {
  if (!values.changed("tools") && !values.changed("mcp_servers")) return {};
  const servers = rowsOf<Server>(values, "mcp_servers");
  const tools = [
    ...toolsetFrom(values, agent),
    ...servers.map(({ name, default_config, configs }) => ({
      type: "mcp_toolset",
      mcp_server_name: name,
      default_config,
      configs,
    })),
    ...rowsOf<Custom>(values, "tools.custom").map(({ name, description, schema, policy }) => ({
      type: "custom",
      name,
      description,
      input_schema: parseJson(schema, `Input schema of ${name}`),
      permission_policy: policy ? { type: policy } : undefined,
    })),
  ];
  const order = [...(agent?.tools ?? []), ...tools].map(identityOf);
  return {
    tools: tools.toSorted((a, b) => order.indexOf(identityOf(a)) - order.indexOf(identityOf(b))),
    ...values.patch({ mcp_servers: () => servers.map(({ name, url }) => ({ type: "url", name, url })) }),
  };
}
