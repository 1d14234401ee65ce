import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { canReceiveEvents, registrationLink } from "../../src/features/github/manifest.ts";
import type { GitHubApp } from "../../src/features/github/schemas.ts";
import { post, remove } from "../client/api.ts";
import { useList } from "../client/query.ts";
import { Dependents } from "../ui/dependents.tsx";
import { Confirm, FormDialog, openDialog } from "../ui/dialog.tsx";
import { EditDialog } from "../ui/edit.tsx";
import { Input } from "../ui/field.tsx";
import { Page } from "../ui/page.tsx";
import { Empty } from "../ui/states.tsx";
import { buttonsColumn, type Column, Named, Table } from "../ui/table.tsx";
import type { Values } from "../ui/values.ts";

const APPS = "/v1/belay/github_apps";

function KeyFields({ app }: { app?: GitHubApp }): VNode {
  const hint = app
    ? "Empty keeps the stored one."
    : "Generate one at the foot of the App's page, and paste the .pem file.";
  return (
    <>
      <Input label="Private key" hint={hint} name="private_key" rows={3} required={!app} spellcheck={false} />
      <Input
        label="Repositories for run keys"
        hint="As OWNER/NAME or OWNER/*. For any other, only an admin key may use it."
        name="run_repositories"
        initial={app?.run_repositories.join(" ")}
      />
    </>
  );
}

function NewApp(): VNode {
  const [host, setHost] = useState("github.com");
  const [organization, setOrganization] = useState("");
  const create = ({ patch, text, number, words }: Values): Promise<unknown> =>
    post(APPS, patch({ host: text, number, private_key: text, run_repositories: words }));
  return (
    <FormDialog title="New GitHub App" verb="Store" submit={create}>
      <div class="pair">
        <Input label="Host" name="host" required initial={host} set={(text) => setHost(text.trim())} />
        <Input label="Organization" hint="Empty is your own account." set={(text) => setOrganization(text.trim())} />
      </div>
      <p>
        <a href={registrationLink(location.origin, host, organization)} target="_blank" rel="noreferrer">
          Register it on GitHub
        </a>
        , where you only need to name it. Then copy these two from its page.{" "}
        {!canReceiveEvents(location.origin) && "GitHub cannot reach this address, so the App will only mint tokens."}
      </p>
      <Input label="App ID" name="number" type="number" required />
      <KeyFields />
    </FormDialog>
  );
}

function Buttons({ id }: GitHubApp): VNode {
  const path = `${APPS}/${id}`;
  const changes = ({ patch, text, words }: Values): object => patch({ private_key: text, run_repositories: words });
  const form = (
    <EditDialog<GitHubApp> title="Edit the GitHub App" path={path} changes={changes}>
      {(app) => <KeyFields app={app} />}
    </EditDialog>
  );
  return (
    <>
      <button onClick={() => openDialog(form)}>Edit</button>
      <Confirm
        verb="Delete"
        what="this App's key"
        effect="Every session, schedule and trigger that names it loses its repositories. The App stays on GitHub."
        act={() => remove(path)}
      >
        <Dependents of={id} effect="These get their events from it, and cannot go on without it:" />
      </Confirm>
    </>
  );
}

const COLUMNS: Column<GitHubApp>[] = [
  { title: "App", cell: ({ id, slug }) => <Named id={id}>@{slug}</Named> },
  {
    title: "Repositories",
    cell: ({ install_url, host }) => (
      <a href={install_url} target="_blank" rel="noreferrer">
        Choose on {host}
      </a>
    ),
  },
  { title: "For run keys", kind: "minor", cell: ({ run_repositories }) => run_repositories.join(", ") || "None" },
  buttonsColumn((app) => <Buttons {...app} />),
];

export function GitHubPage(): VNode {
  const none = (
    <Empty title="No GitHub Apps yet">
      <p>
        <code>belay github create</code> makes one with nothing to copy.
      </p>
    </Empty>
  );
  return (
    <Page
      title="GitHub Apps"
      about="Give an App's id in place of a repository's token, or to a trigger."
      create={{ need: "admin", label: "New App", form: <NewApp /> }}
    >
      <Table query={useList<GitHubApp>(APPS)} columns={COLUMNS} empty={none} />
    </Page>
  );
}
