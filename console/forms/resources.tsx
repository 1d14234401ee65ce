import type { VNode } from "preact";
import { counted } from "../../src/client/text.ts";
import type { ResourceParams } from "../../src/wire/planning/schemas.ts";
import { Choice, Input, Reference } from "../ui/field.tsx";
import { Rows, Section } from "../ui/fields.tsx";
import { useChoices } from "./choices.ts";
import { MountPath, RepositoryFields } from "./repository.tsx";

type Of<Type> = Extract<ResourceParams, { type: Type }>;

interface Props<Type> {
  resource: Of<Type>;
  set: (changes: Partial<Of<Type>>) => void;
}

const KINDS = { github_repository: "Repository", memory_store: "Memory store", file: "File" };
const REPOSITORY: ResourceParams = { type: "github_repository", url: "", authorization_token: null };
const BLANKS: Record<string, ResourceParams> = {
  github_repository: REPOSITORY,
  memory_store: { type: "memory_store", memory_store_id: "" },
  file: { type: "file", file_id: "" },
};

function MemoryStore({ resource, set }: Props<"memory_store">): VNode {
  const accesses = { read_write: "Read and write", read_only: "Read only" };
  return (
    <>
      <Reference
        label="Memory store"
        among={useChoices("/v1/memory_stores")}
        value={resource.memory_store_id}
        set={(memory_store_id) => set({ memory_store_id })}
      />
      <Choice
        label="Access"
        options={accesses}
        value={resource.access ?? "read_write"}
        set={(access) => set({ access })}
      />
      <Input
        label="Instructions"
        rows={2}
        initial={resource.instructions}
        set={(text) => set({ instructions: text || undefined })}
      />
    </>
  );
}

function File({ resource, set }: Props<"file">): VNode {
  return (
    <>
      <Reference
        label="File"
        among={useChoices("/v1/files")}
        value={resource.file_id}
        set={(file_id) => set({ file_id })}
      />
      <MountPath resource={resource} set={set} />
    </>
  );
}

export function ResourcesSection({ resources = [] }: { resources?: ResourceParams[] }): VNode {
  const fields = (resource: ResourceParams, set: (changes: Partial<ResourceParams>) => void): VNode => {
    const cleared = Object.fromEntries(Object.keys(resource).map((key) => [key, undefined]));
    return (
      <>
        <Choice
          label="Kind"
          options={KINDS}
          value={resource.type}
          set={(type) => set({ ...cleared, ...BLANKS[type] })}
        />
        {resource.type === "github_repository" && <RepositoryFields resource={resource} set={set} />}
        {resource.type === "memory_store" && <MemoryStore resource={resource} set={set} />}
        {resource.type === "file" && <File resource={resource} set={set} />}
      </>
    );
  };
  return (
    <Section
      title="Repositories, memory and files"
      note={resources.length > 0 && counted(resources.length, "resource")}
    >
      <Rows<ResourceParams> name="resources" label="Resources" noun="resource" initial={resources} blank={REPOSITORY}>
        {fields}
      </Rows>
    </Section>
  );
}
