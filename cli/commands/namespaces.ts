import { showAge } from "../../src/client/text.ts";
import type { Namespace, NamespaceUpdate } from "../../src/features/namespaces/schemas.ts";
import type { SpendLimit } from "../../src/features/spending/schemas.ts";
import { route } from "../client/api.ts";
import { BELAY } from "../output/invocation.ts";
import { printList } from "../output/table.ts";
import type { Context } from "./context.ts";

const NAMESPACES = "/v1/belay/namespaces";

/** `false` removes a cap. */
interface CapOptions {
  name?: string;
  maxSandboxes?: number | false;
  requestsPerMinute?: number | false;
  spendLimit?: SpendLimit | false;
}

function paramsOf({ name, maxSandboxes, requestsPerMinute, spendLimit }: CapOptions): NamespaceUpdate {
  const cap = <Value>(value: Value | false | undefined): Value | null | undefined => (value === false ? null : value);
  return {
    name,
    max_sandboxes: cap(maxSandboxes),
    requests_per_minute: cap(requestsPerMinute),
    spend_limit: cap(spendLimit),
  };
}

export async function listNamespaces({ api, terminal }: Context): Promise<void> {
  await printList(terminal, api.list<Namespace>(NAMESPACES), {
    cells: {
      NAMESPACE: ({ id }) => id,
      AGE: ({ created_at }) => showAge(created_at),
      SANDBOXES: ({ max_sandboxes }) => `${max_sandboxes ?? "-"}`,
      "REQUESTS/MIN": ({ requests_per_minute }) => `${requests_per_minute ?? "-"}`,
      NAME: ({ name }) => name,
    },
    empty: "No namespaces.",
  });
}

export async function createNamespace({ api, terminal }: Context, name: string, options: CapOptions): Promise<void> {
  const namespace = await api.post<Namespace>(NAMESPACES, paramsOf({ ...options, name }));
  terminal.note(`Give it a key with: BELAY_NAMESPACE=${namespace.id} ${BELAY} keys create NAME --scopes admin`);
  terminal.line(namespace.id);
  terminal.value(namespace);
}

export async function updateNamespace({ api, terminal }: Context, id: string, options: CapOptions): Promise<void> {
  const namespace = await api.post<Namespace>(route`/v1/belay/namespaces/${id}`, paramsOf(options));
  terminal.line(`Changed ${namespace.id} (${namespace.name}).`);
  terminal.value(namespace);
}

export async function deleteNamespace({ api, terminal }: Context, id: string): Promise<void> {
  terminal.value(await api.call(() => api.sdk.delete<object>(route`/v1/belay/namespaces/${id}`)));
  terminal.line(`Deleted ${id}. Its keys no longer work, and all that it stored is being erased.`);
}
