import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { INSTANCES } from "../../src/core/config.ts";
import type { PackageManager } from "../../src/features/packages/schemas.ts";
import type { Environment, Networking } from "../../src/wire/anthropic/schemas/environments.ts";
import { post } from "../client/api.ts";
import { Dependents } from "../ui/dependents.tsx";
import { FormDialog } from "../ui/dialog.tsx";
import { EditDialog, unlessUpdated } from "../ui/edit.tsx";
import { Check, Choice, Input, Select } from "../ui/field.tsx";
import { AboutSection, metadataFrom, Pairs, pairsOf, Rows, rowsOf, Section } from "../ui/fields.tsx";
import type { Values } from "../ui/values.ts";
import { type Repository, RepositoryFields } from "./repository.tsx";

export const TIERS = { "": "Strongest available", container: "Container", local: "Local", isolate: "Isolate" };
export const NETWORKS = { limited: "Only what is allowed below", unrestricted: "Every public host" };

const PLACES = { cloud: "In Belay's sandboxes", self_hosted: "On your own workers" };
const MANAGERS: PackageManager[] = ["apt", "cargo", "gem", "go", "npm", "pip"];

function NetworkFields({ networking }: { networking: Networking | undefined }): VNode {
  const [type, setType] = useState<string>(networking?.type ?? "limited");
  const limited = networking?.type === "limited" ? networking : undefined;
  return (
    <>
      <Choice label="Network" name="config.networking.type" options={NETWORKS} value={type} set={setType} />
      <div class="stack" hidden={type !== "limited"}>
        <Input
          label="Allowed hosts"
          hint="Such as github.com, *.example.com"
          name="config.networking.allowed_hosts"
          initial={limited?.allowed_hosts.join(", ")}
        />
        <div class="pair">
          <Check
            name="config.networking.allow_package_managers"
            label="Allow package registries"
            initial={limited?.allow_package_managers}
          />
          <Check
            name="config.networking.allow_mcp_servers"
            label="Allow the agent's MCP servers"
            initial={limited?.allow_mcp_servers}
          />
        </div>
      </div>
    </>
  );
}

/** The attributes of an `Input` for a shell script. */
const SCRIPT = { class: "script", rows: 6, spellcheck: false };

function PreparedSection({ belay }: { belay: Environment["belay"] | undefined }): VNode {
  const isPrepared = Boolean(belay?.prepare || belay?.repositories?.length);
  return (
    <Section title="Prepared files" note={isPrepared && "Built once"}>
      <Input
        label="Prepare script"
        hint="Bash. It runs once, and every session starts from the files that it leaves."
        name="belay.prepare"
        {...SCRIPT}
        initial={belay?.prepare}
      />
      <Rows<Repository>
        name="belay.repositories"
        label="Repositories"
        hint="They are cloned before the script runs."
        noun="repository"
        initial={belay?.repositories}
        blank={{ url: "", authorization_token: null }}
      >
        {(repository, set) => <RepositoryFields resource={repository} set={set} />}
      </Rows>
      <Input
        label="Seconds between builds"
        hint="The last good build stays in use meanwhile."
        name="belay.rebuild_interval_s"
        type="number"
        initial={belay?.rebuild_interval_s}
      />
    </Section>
  );
}

function SandboxFields({ environment }: { environment: Environment | undefined }): VNode {
  const belay = environment?.belay;
  const config = environment?.config.type === "cloud" ? environment.config : undefined;
  return (
    <>
      <Select label="Sandbox" name="belay.tier" options={TIERS} initial={belay?.tier ?? ""} />
      <NetworkFields networking={config?.networking} />
      <div>
        <Section title="Packages" note={MANAGERS.filter((manager) => config?.packages[manager].length).join(", ")}>
          <small class="muted">One on each line, in its manager's own syntax. They need the package registries.</small>
          <div class="pair">
            {MANAGERS.map((manager) => (
              <Input
                key={manager}
                label={`${manager} packages`}
                name={`config.packages.${manager}`}
                rows={2}
                initial={config?.packages[manager].join("\n")}
              />
            ))}
          </div>
        </Section>
        <Section title="Setup" note={Boolean(belay?.setup) && "A script"}>
          <Input
            label="Setup script"
            hint="Bash. It runs in each new sandbox, after the packages and repositories."
            name="belay.setup"
            {...SCRIPT}
            initial={belay?.setup}
          />
        </Section>
        <Section title="Variables" note={Object.keys(belay?.env ?? {}).join(", ")}>
          <Pairs
            name="belay.env"
            label="Variables"
            noun="variable"
            hint="Every command has them, and whoever can read the environment sees them. Secrets go in a vault."
            initial={belay?.env}
          />
        </Section>
        <PreparedSection belay={belay} />
        <Section title="Size and idle time">
          <div class="pair">
            <Select
              label="Instance"
              hint="The size of a container."
              name="belay.instance"
              options={INSTANCES.map((name) => [name, name])}
              initial={belay?.instance ?? "standard-1"}
            />
            <Input
              label="Idle seconds"
              hint="Then the sandbox stops. Its files are kept."
              name="belay.idle_timeout_s"
              type="number"
              initial={belay?.idle_timeout_s}
            />
          </div>
        </Section>
        <AboutSection of={environment} />
      </div>
    </>
  );
}

function EnvironmentFields({ environment }: { environment?: Environment }): VNode {
  const [type, setType] = useState<string>(environment?.config.type ?? "cloud");
  return (
    <>
      {environment && (
        <Dependents of={environment.id} effect="New sessions get the change, and so do the next runs of:" />
      )}
      <Input label="Name" name="name" required initial={environment?.name} />
      {!environment && <Choice label="Tools run" name="config.type" options={PLACES} value={type} set={setType} />}
      {type === "cloud" ? (
        <SandboxFields environment={environment} />
      ) : (
        <>
          <p class="muted">
            Belay sees neither a worker's files nor its requests, so there are no checkpoints, forks or limits on the
            network. Each worker needs a worker key, from the list of environments.
          </p>
          <AboutSection of={environment} />
        </>
      )}
    </>
  );
}

function paramsFrom(values: Values, environment?: Environment): object {
  const { patch, text, exact, words, number, checked } = values;
  const lines = (name: string): string[] => text(name)?.split(/\s*\n\s*/) ?? [];
  const hasRows = (name: string): boolean => rowsOf(values, name).length > 0;
  const type = text("config.networking.type");
  const about = { name: text, description: exact, metadata: () => metadataFrom(values, environment) };
  if ((environment?.config.type ?? text("config.type")) === "self_hosted")
    return { ...patch(about), ...(!environment && { config: { type: "self_hosted" } }) };
  const { config, ...fields } = patch({
    ...about,
    "belay.tier": text,
    "belay.instance": text,
    "belay.idle_timeout_s": number,
    "belay.setup": exact,
    "belay.prepare": exact,
    "belay.rebuild_interval_s": number,
    "belay.env": (name) => (hasRows(name) ? Object.fromEntries(pairsOf(values, name)) : undefined),
    "belay.repositories": (name) => (hasRows(name) ? rowsOf(values, name) : undefined),
    "config.networking": () => ({ type }),
    ...(type === "limited" && {
      "config.networking.allowed_hosts": words,
      "config.networking.allow_package_managers": checked,
      "config.networking.allow_mcp_servers": checked,
    }),
    ...Object.fromEntries(MANAGERS.map((manager) => [`config.packages.${manager}`, lines])),
  });
  return config ? { ...fields, config: { type: "cloud", ...config } } : fields;
}

export function NewEnvironment(): VNode {
  return (
    <FormDialog title="New environment" verb="Save" submit={(values) => post("/v1/environments", paramsFrom(values))}>
      <EnvironmentFields />
    </FormDialog>
  );
}

export function EditEnvironment({ id }: { id: string }): VNode {
  return (
    <EditDialog<Environment>
      title="Edit the environment"
      path={`/v1/environments/${id}`}
      changes={paramsFrom}
      guard={unlessUpdated}
    >
      {(environment) => <EnvironmentFields environment={environment} />}
    </EditDialog>
  );
}
