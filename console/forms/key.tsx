import type { VNode } from "preact";
import type { NewApiKey } from "../../src/features/keys/schemas.ts";
import type { Environment } from "../../src/wire/anthropic/schemas/environments.ts";
import { post } from "../client/api.ts";
import { FormDialog, openDialog } from "../ui/dialog.tsx";
import { Input } from "../ui/field.tsx";
import { SecretDialog } from "../ui/secret.tsx";

export async function createKey(params: object): Promise<void> {
  const { name, secret } = await post<NewApiKey>("/v1/belay/keys", params);
  if (secret === null)
    throw new Error("The key was made, but its secret was lost on the way. Revoke it, and try again.");
  openDialog(<SecretDialog title={`The key ${name}`} secret={secret} />);
}

export function NewWorkerKey({ id, name }: Environment): VNode {
  return (
    <FormDialog
      title={`New worker key for ${name}`}
      verb="Create"
      submit={({ text }) => createKey({ name: text("name"), scopes: ["work"], environment_id: id })}
    >
      <Input label="Name" name="name" required initial={`${name} worker`} />
      <p class="muted">
        It can take this environment's work and send results, and nothing else. Give it to a worker as{" "}
        <code>ANTHROPIC_ENVIRONMENT_KEY</code>, with <code>ANTHROPIC_ENVIRONMENT_ID={id}</code>.
      </p>
    </FormDialog>
  );
}
