import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { RepositoryParams } from "../../src/features/repositories/schemas.ts";
import { Choice, Input } from "../ui/field.tsx";

/** With no `authorization_token` it keeps the stored one, and with null it has none. */
export type Repository = Omit<RepositoryParams, "type">;

interface Props<Resource> {
  resource: Resource;
  set: (changes: Partial<Resource>) => void;
}

export function MountPath({ resource, set }: Props<Pick<Repository, "mount_path">>): VNode {
  return (
    <Input
      label="Mount path"
      placeholder="The default"
      initial={resource.mount_path}
      set={(text) => set({ mount_path: text.trim() || undefined })}
    />
  );
}

export function RepositoryFields({ resource, set }: Props<Repository>): VNode {
  const { url, checkout, authorization_token: token } = resource;
  const ref = checkout?.type === "commit" ? checkout.sha : (checkout?.name ?? "");
  const checkOut = (type: string, text: string): void =>
    set({ checkout: type === "commit" ? { type, sha: text } : type === "branch" ? { type, name: text } : undefined });
  const refs = { "": "The default branch", branch: "A branch", commit: "A commit" };
  // Only a row that was loaded can have a stored token.
  const [isStored] = useState(token === undefined);
  const tokens = { kept: "As stored for this URL", new: "A new one", none: "None" };
  const choose = (choice: string): void => set({ authorization_token: { new: "", none: null }[choice] });
  return (
    <>
      <Input
        label="URL"
        required
        placeholder="https://github.com/owner/name"
        initial={url}
        set={(text) => set({ url: text.trim() })}
      />
      <Choice label="Check out" options={refs} value={checkout?.type ?? ""} set={(type) => checkOut(type, ref)} />
      {checkout && (
        <Input label="Branch or commit" required initial={ref} set={(text) => checkOut(checkout.type, text.trim())} />
      )}
      {isStored && (
        <Choice
          label="Token"
          options={tokens}
          value={token === undefined ? "kept" : token === null ? "none" : "new"}
          set={choose}
        />
      )}
      {(!isStored || typeof token === "string") && (
        <Input
          label="Access token"
          hint="For a private one, or to push. The agent never sees it."
          type="password"
          required={isStored}
          initial={token}
          set={(text) => set({ authorization_token: text.trim() || (isStored ? "" : null) })}
        />
      )}
      <MountPath resource={resource} set={set} />
    </>
  );
}
