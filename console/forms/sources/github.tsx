import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { GitHubApp } from "../../../src/features/github/schemas.ts";
import type { Settings } from "../../../src/features/triggers/sources/github/settings.ts";
import type { SourceFields } from "../../../src/features/triggers/sources/schemas.ts";
import { post } from "../../client/api.ts";
import { useList } from "../../client/query.ts";
import { FormDialog, openDialog } from "../../ui/dialog.tsx";
import { Input, type Options, Reference, Select } from "../../ui/field.tsx";
import { Section } from "../../ui/fields.tsx";
import type { SourceForm } from "./form.ts";

const CHECKS = { own: "On its own pull requests", all: "Also on those of people who may call it", none: "Never" };
const FORKS = { ignore: "Ignore them", read: "Run their code, with read access" };

const settingsOf = (source: SourceFields | undefined): Partial<Settings> => ({ ...source }) as Partial<Settings>;

function Fields({ source }: { source: SourceFields | undefined }): VNode {
  const { github_app_id = "", repositories, mention, label, allowed_users, failed_checks, forks } = settingsOf(source);
  const [appId, setAppId] = useState(github_app_id);
  const apps = useList<GitHubApp>("/v1/belay/github_apps");
  const options = apps.data?.data.map(({ id, slug, host }): Options[number] => [id, `@${slug} on ${host}`]);
  return (
    <>
      <Reference
        label="GitHub App"
        hint="Make one on the GitHub page. Afterwards, choose Connect on this trigger's page."
        name="source.github_app_id"
        among={{ ...apps, data: options }}
        value={appId}
        set={setAppId}
      />
      <Input
        label="Repositories"
        hint="As OWNER/NAME or OWNER/*. The environment must allow their host."
        name="source.repositories"
        required
        initial={repositories?.join(" ")}
      />
      <Section title="What calls the agent">
        <div class="pair">
          <Input label="Mention" name="source.mention" placeholder="The App's name" initial={mention} />
          <Input label="Label" name="source.label" placeholder="belay" initial={label} />
        </div>
        <Input
          label="Other people"
          hint="Anyone with write access may call it, and so may these."
          name="source.allowed_users"
          initial={allowed_users?.join(" ")}
        />
        <Select label="Failed checks" name="source.failed_checks" options={CHECKS} initial={failed_checks ?? "own"} />
        <Select label="Pull requests from forks" name="source.forks" options={FORKS} initial={forks ?? "ignore"} />
      </Section>
    </>
  );
}

function Connect({ path }: { path: string }): VNode {
  const form = (
    <FormDialog title="Connect the GitHub App" verb="Connect" submit={() => post(`${path}/connect_github`)}>
      <p>The App's events will come to this trigger, and no longer go anywhere else.</p>
    </FormDialog>
  );
  return <button onClick={() => openDialog(form)}>Connect</button>;
}

export const github: SourceForm = {
  label: "GitHub",
  Fields,
  Action: Connect,
  read: ({ text, words }) => ({
    github_app_id: text("source.github_app_id"),
    repositories: words("source.repositories"),
    mention: text("source.mention"),
    label: text("source.label"),
    allowed_users: words("source.allowed_users"),
    failed_checks: text("source.failed_checks"),
    forks: text("source.forks"),
  }),
  facts(source) {
    const { github_app_id = "", repositories = [], allowed_users, failed_checks, forks } = settingsOf(source);
    return [
      ["GitHub App", github_app_id],
      ["Repositories", repositories.join(", ")],
      ["Called by", ["Anyone with write access", ...(allowed_users ?? [])].join(", ")],
      ["Failed checks", CHECKS[failed_checks ?? "own"]],
      ["Forks", FORKS[forks ?? "ignore"]],
    ];
  },
};
