import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { Session } from "../../src/wire/anthropic/schemas/sessions.ts";
import { ApiError, request, UNHURRIED } from "../client/api.ts";
import { go } from "../client/route.ts";
import { Replacement, VaultRows, vaultsFrom } from "../forms/run.tsx";
import { FormDialog } from "../ui/dialog.tsx";
import { Field, Input } from "../ui/field.tsx";
import type { Values } from "../ui/values.ts";

/** It is tried once: it sends no idempotency key, so every try makes a session. */
async function importSession(tar: File | undefined, values: Values): Promise<void> {
  const query = new URLSearchParams(vaultsFrom(values).map((id) => ["vault_ids[]", id]));
  for (const name of ["agent", "environment_id", "model"]) {
    const value = values.text(name);
    if (value !== undefined) query.set(name, value);
  }
  const init = { ...UNHURRIED, method: "POST", headers: { "content-type": "application/x-tar" }, body: tar };
  const response = await request(`/v1/belay/sessions/import?${query.toString()}`, init).catch((cause: unknown) => {
    if (cause instanceof ApiError) throw cause;
    throw new Error("The connection broke. Look for the session in the list before you try again.", { cause });
  });
  go("sessions", ((await response.json()) as Session).id);
}

export function ImportSession(): VNode {
  const input = useRef<HTMLInputElement>(null);
  return (
    <FormDialog
      title="Import a session"
      verb="Import"
      submit={(values) => importSession(input.current?.files?.[0], values)}
    >
      <Field label="Exported tar" hint="It becomes a new, idle session, with the history and the files of the export.">
        <input ref={input} type="file" accept=".tar,application/x-tar" required />
      </Field>
      <p class="muted">
        An export brings its own tools, network and setup script. If you do not trust it, choose your own agent and
        environment.
      </p>
      <div class="pair">
        <Replacement label="Agent" name="agent" path="/v1/agents" kept="As in the export" />
        <Replacement label="Environment" name="environment_id" path="/v1/environments" kept="As in the export" />
      </div>
      <VaultRows />
      <Input label="Model" hint="Empty keeps the model." name="model" />
    </FormDialog>
  );
}
