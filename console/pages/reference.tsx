import type { VNode } from "preact";
import { useResource } from "../client/query.ts";
import { routeParams, setRouteParams } from "../client/route.ts";
import { useStore } from "../client/store.ts";
import { CopyButton } from "../ui/copy.tsx";
import { Facts } from "../ui/facts.tsx";
import { Filter } from "../ui/filter.tsx";
import { Fold } from "../ui/fold.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { exampleOf } from "./reference-example.ts";
import { type Body, errorsOf, type OpenApi, type Route, routesOf, scopeOf, search } from "./reference-routes.ts";
import { Fields, Property, type Schemas } from "./schema.tsx";

function Example({ text }: { text: string }): VNode {
  return (
    <>
      <h3>Example</h3>
      <div class="example">
        <pre>{text}</pre>
        <CopyButton text={text} />
      </div>
    </>
  );
}

function Errors({ errors }: { errors: [status: string, cause: string][] }): VNode | null {
  if (errors.length === 0) return null;
  return (
    <>
      <h3>Errors</h3>
      <Facts facts={errors.map(([status, cause]) => [status, <Markdown key={status} text={cause} />])} />
    </>
  );
}

function Details({ route, schemas }: { route: Route; schemas: Schemas }): VNode {
  const { method, path, parameters = [], requestBody, responses } = route;
  const id = `${method} ${path}`;
  const bodies = Object.entries(responses)
    .filter(([status]) => Number(status) < 400)
    .map(([status, body]): [string, Body] => [`Response ${status}`, body]);
  if (requestBody) bodies.unshift(["Request", requestBody]);
  return (
    <>
      {route.description && <Markdown text={route.description} />}
      <h3>Scope</h3>
      <Markdown text={scopeOf(route)} />
      <Example text={exampleOf(route, location.origin)} />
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
      <Errors errors={errorsOf(route)} />
    </>
  );
}

function groupsOf(routes: Route[], query: string): [title: string, routes: Route[]][] {
  if (query.trim() === "")
    return [...Map.groupBy(routes, ({ tags }) => tags?.[0] ?? "Server")].toSorted(([a], [b]) => a.localeCompare(b));
  const found = search(routes, query);
  return found.length === 0 ? [] : [["Best matches first", found]];
}

function Routes({ document, query }: { document: OpenApi; query: string }): VNode {
  const groups = groupsOf(routesOf(document), query);
  if (groups.length === 0) return <Empty title="No route matches" />;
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
  const { q = "" } = useStore(routeParams);
  const loaded = useResource<OpenApi>("/openapi.json");
  const about = "Send a key as x-api-key, or as a bearer token. In an example, $NAME stands for a value of yours.";
  return (
    <Page title="API reference" about={about} actions={<a href="/openapi.json">openapi.json</a>}>
      <div class="toolbar">
        <Filter label="Search, such as: send a message" value={q} onChange={(text) => setRouteParams({ q: text })} />
      </div>
      <Loaded query={loaded}>{(document) => <Routes document={document} query={q} />}</Loaded>
    </Page>
  );
}
