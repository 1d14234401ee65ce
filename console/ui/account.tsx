import type { VNode } from "preact";
import type { CallerInfo } from "../../src/features/keys/schemas.ts";
import type { Namespace } from "../../src/features/namespaces/schemas.ts";
import { can } from "../client/access.ts";
import { choices } from "../client/catalog.ts";
import { useQuery } from "../client/query.ts";
import { route } from "../client/route.ts";
import { chooseNamespace } from "../client/sign-in.ts";

/** A choice draws the whole console anew, and the keyboard should stay where it was. */
let hadFocus = false;

function takeFocusBack(select: HTMLSelectElement | null): void {
  if (select === null || !hadFocus) return;
  hadFocus = false;
  select.focus();
}

function choose({ currentTarget }: { currentTarget: HTMLSelectElement }): void {
  hadFocus = true;
  chooseNamespace(currentTarget.value, route.value[0]);
}

function NamespaceChoice({ current }: { current: string }): VNode | null {
  const { data = [] } = useQuery("namespaces", () => choices<Namespace>("/v1/belay/namespaces"));
  const names = new Map([
    ["default", "default"],
    [current, current],
  ]);
  for (const { id, name } of data) names.set(id, name);
  if (names.size === 1) return null;
  return (
    <select ref={takeFocusBack} aria-label="Namespace" value={current} onChange={choose}>
      {[...names].map(([id, name]) => (
        <option key={id} value={id}>
          {name}
        </option>
      ))}
    </select>
  );
}

/** Who is signed in, and where they work. */
export function Account({ caller: { key, namespace_id } }: { caller: CallerInfo }): VNode {
  return (
    <div
      class={can("server") && namespace_id !== "default" ? "account elsewhere" : "account"}
      role="group"
      aria-label="Signed in as"
    >
      <strong title={key.name}>{key.name}</strong>
      <span>{key.scopes.join(", ")}</span>
      {can("server") ? (
        <NamespaceChoice current={namespace_id} />
      ) : (
        namespace_id !== "default" && <code title={`In the namespace ${namespace_id}`}>{namespace_id}</code>
      )}
    </div>
  );
}
