import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { get } from "../client/api.ts";
import { useQuery } from "../client/query.ts";
import { Filter, matches } from "../ui/filter.tsx";
import { Fold } from "../ui/fold.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Fields, Property, type Schema, type Schemas } from "./schema.tsx";

interface Body {
  description?: string;
  content?: Record<string, { schema?: Schema }>;
}

interface Operation {
  summary?: string;
  tags?: string[];
  parameters?: { name: string; in: string; required?: boolean; description?: string; schema?: Schema }[];
  requestBody?: Body;
  responses?: Record<string, Body>;
}

interface OpenApi {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Schemas };
}

type Route = Operation & { method: string; path: string };

function Details({ route, schemas }: { route: Route; schemas: Schemas }): VNode {
  const { method, path, parameters = [], requestBody, responses = {} } = route;
  const id = `${method} ${path}`;
  const bodies = Object.entries(responses)
    .filter(([status]) => Number(status) < 400)
    .map(([status, body]): [string, Body] => [`Response ${status}`, body]);
  if (requestBody) bodies.unshift(["Request", requestBody]);
  return (
    <>
      {parameters.length > 0 && <h3>Parameters</h3>}
      {parameters.map(({ name, required, description, schema }) => (
        <Property
          key={name}
          id={id + name}
          name={name}
          isRequired={required}
          schema={{ description, ...schema }}
          schemas={schemas}
        />
      ))}
      {bodies.map(([title, { description, content = {} }]) => (
        <div key={title}>
          <h3>
            {title} <span class="muted">{Object.keys(content).join(", ")}</span>
          </h3>
          {description && <Markdown text={description} />}
          {Object.entries(content).map(([type, { schema = {} }]) => (
            <Fields key={type} id={id + title + type} schema={schema} schemas={schemas} />
          ))}
        </div>
      ))}
    </>
  );
}

function Routes({ document, filter }: { document: OpenApi; filter: string }): VNode {
  const routes = Object.entries(document.paths)
    .flatMap(([path, methods]) => Object.entries(methods).map(([method, rest]): Route => ({ ...rest, method, path })))
    .filter(({ method, path, summary, tags = [] }) => matches(filter, method, path, summary, ...tags));
  if (routes.length === 0) return <Empty title="No route matches" />;
  const groups = [...Map.groupBy(routes, ({ tags }) => tags?.[0] ?? "Server")].toSorted(([a], [b]) =>
    a.localeCompare(b),
  );
  const summary = ({ method, path, summary: text }: Route): VNode => (
    <>
      <code class={`method ${method}`}>{method.toUpperCase()}</code>
      <code class="path">{path}</code>
      <span class="muted">{text}</span>
    </>
  );
  return (
    <>
      {groups.map(([tag, group]) => (
        <section key={tag} class="group">
          <h2>{tag}</h2>
          <div class="panel routes">
            {group.map((route) => (
              <Fold key={route.method + route.path} id={route.method + route.path} summary={summary(route)}>
                <Details route={route} schemas={document.components.schemas} />
              </Fold>
            ))}
          </div>
        </section>
      ))}
    </>
  );
}

export function ReferencePage(): VNode {
  const [filter, setFilter] = useState("");
  const query = useQuery("openapi", () => get<OpenApi>("/openapi.json"));
  const about = "Send a key as x-api-key, or as a bearer token. The console uses these same routes.";
  return (
    <Page title="API reference" about={about} actions={<a href="/openapi.json">openapi.json</a>}>
      <div class="toolbar">
        <Filter label="Filter routes" value={filter} onChange={setFilter} />
      </div>
      <Loaded query={query}>{(document) => <Routes document={document} filter={filter} />}</Loaded>
    </Page>
  );
}
