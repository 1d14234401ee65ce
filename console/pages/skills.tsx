import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { counted, showBytes } from "../../src/client/text.ts";
import type { Skill, SkillVersion } from "../../src/features/skills/schemas.ts";
import { LIMITS } from "../../src/limits.ts";
import { postForm, remove } from "../client/api.ts";
import { useList, useResource } from "../client/query.ts";
import { go, href } from "../client/route.ts";
import { download } from "../client/transfer.ts";
import { ActionButton, Can } from "../ui/action.tsx";
import { Badge } from "../ui/badge.tsx";
import { Dependents } from "../ui/dependents.tsx";
import { Confirm, FormDialog, openDialog } from "../ui/dialog.tsx";
import { Facts } from "../ui/facts.tsx";
import { Field, Input } from "../ui/field.tsx";
import { Segments } from "../ui/filter.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { buttonsColumn, type Column, Named, Table } from "../ui/table.tsx";
import { Time } from "../ui/time.tsx";
import type { Values } from "../ui/values.ts";

const SKILLS = "/v1/skills";
const SOURCES = { folder: "A folder", file: "A zip or a SKILL.md" };

function formOf(files: File[], displayName: string | undefined): FormData {
  if (files.length > LIMITS.skillFiles)
    throw new Error(`files: there are ${files.length}, and a skill may hold ${counted(LIMITS.skillFiles, "file")}`);
  if (files.reduce((sum, { size }) => sum + size, 0) > LIMITS.skillBytes)
    throw new Error(`files: a skill may hold ${showBytes(LIMITS.skillBytes)}`);
  const form = new FormData();
  for (const file of files) form.append("files[]", file, file.webkitRelativePath || file.name);
  if (displayName !== undefined) form.append("display_name", displayName);
  return form;
}

/** Makes a new skill, or a new version of `skill`. */
function Upload({ skill }: { skill?: Skill }): VNode {
  const [source, setSource] = useState<keyof typeof SOURCES>("folder");
  const [files, setFiles] = useState<File[]>([]);
  const upload = async ({ text }: Values): Promise<void> => {
    const form = formOf(files, text("display_name"));
    if (skill) await postForm(`${SKILLS}/${skill.id}/versions`, form);
    else go("skills", (await postForm<Skill>(SKILLS, form)).id);
  };
  return (
    <FormDialog title={skill ? `New version of ${skill.display_name}` : "New skill"} verb="Upload" submit={upload}>
      <Segments label="Upload from" options={SOURCES} value={source} onChange={setSource} />
      <Field label="Files" hint="SKILL.md starts with the skill's name and description, as YAML front matter.">
        <input
          key={source}
          name="files"
          type="file"
          required
          {...(source === "folder" ? { webkitdirectory: true } : { accept: ".zip,.md" })}
          onChange={(event) => setFiles([...(event.currentTarget.files ?? [])])}
        />
      </Field>
      {skill ? (
        <Dependents of={skill.id} effect="New sessions of these get this version, unless they are pinned to another:" />
      ) : (
        <Input label="Display name" name="display_name" placeholder="The name in SKILL.md" />
      )}
    </FormDialog>
  );
}

const COLUMNS: Column<Skill>[] = [
  {
    title: "Skill",
    cell: ({ id, display_name }) => (
      <Named id={id} href={href("skills", id)}>
        {display_name}
      </Named>
    ),
  },
  { title: "Updated", cell: (skill) => <Time at={skill.updated_at} /> },
  { title: "Created", kind: "minor", cell: (skill) => <Time at={skill.created_at} /> },
];

export function SkillsPage(): VNode {
  const none = (
    <Empty title="No skills yet">
      <p>
        A skill is a folder with a SKILL.md, and any scripts that it needs. Give it to an agent in the agent's form.
      </p>
    </Empty>
  );
  return (
    <Page
      title="Skills"
      about="Instructions and scripts that an agent reads when a task calls for them."
      create={{ need: "admin", label: "New skill", form: <Upload /> }}
    >
      <Table query={useList<Skill>(SKILLS)} columns={COLUMNS} empty={none} />
    </Page>
  );
}

function VersionButtons({ version, isOnly }: { version: SkillVersion; isOnly: boolean }): VNode {
  const path = `${SKILLS}/${version.skill_id}/versions/${version.id}`;
  return (
    <>
      <ActionButton need="read" act={() => download(`${path}/content`, `${version.name}.zip`)}>
        Download
      </ActionButton>
      {!isOnly && (
        <Can need="admin">
          <Confirm
            verb="Delete"
            what="this version"
            effect="An agent that is pinned to it can start no session until it is given another."
            act={() => remove(path)}
          >
            <Dependents of={version.id} />
          </Confirm>
        </Can>
      )}
    </>
  );
}

function Versions({ skill }: { skill: Skill }): VNode {
  const query = useList<SkillVersion>(`${SKILLS}/${skill.id}/versions`);
  const versions = query.data?.data ?? [];
  const latest = versions.find(({ id }) => id === skill.latest_version_id);
  const columns: Column<SkillVersion>[] = [
    {
      title: "Version",
      cell: ({ id, created_at }) => (
        <Named id={id}>
          <Time at={created_at} full /> {id === latest?.id && <Badge tone="good">Latest</Badge>}
        </Named>
      ),
    },
    { title: "Description", cell: ({ description }) => description },
    buttonsColumn((version) => <VersionButtons version={version} isOnly={versions.length === 1} />),
  ];
  return (
    <>
      <Facts
        facts={[
          ["Id", <code>{skill.id}</code>],
          ["In the sandbox", latest && <code>/mnt/skills/{latest.name}</code>],
        ]}
      />
      <section class="group">
        <h2>Versions</h2>
        <Table query={query} columns={columns} empty={null} />
      </section>
    </>
  );
}

export function SkillPage({ id }: { id: string }): VNode {
  const path = `${SKILLS}/${id}`;
  const query = useResource<Skill>(path);
  const skill = query.data;
  const actions = skill && (
    <Can need="admin">
      <Confirm
        verb="Delete"
        what={skill.display_name}
        effect="All its versions go with it. An agent that has it can start no session until it is taken off."
        act={() => remove(path).then(() => go("skills"))}
      >
        <Dependents of={id} />
      </Confirm>
      <button class="primary" onClick={() => openDialog(<Upload skill={skill} />)}>
        New version
      </button>
    </Can>
  );
  return (
    <Page title={skill?.display_name ?? "Skill"} actions={actions}>
      <Loaded query={query}>{(loaded) => <Versions skill={loaded} />}</Loaded>
    </Page>
  );
}
