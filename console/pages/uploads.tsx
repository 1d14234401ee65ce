import type { VNode } from "preact";
import { revealed, showBytes } from "../../src/client/text.ts";
import type { FileMetadata } from "../../src/features/files/schemas.ts";
import { remove } from "../client/api.ts";
import { useList } from "../client/query.ts";
import { Can } from "../ui/action.tsx";
import { Path, Revealed } from "../ui/code.tsx";
import { Dependents } from "../ui/dependents.tsx";
import { Confirm, openDialog, ViewDialog } from "../ui/dialog.tsx";
import { Page } from "../ui/page.tsx";
import { FilePanel, storedFile } from "../ui/preview.tsx";
import { Empty } from "../ui/states.tsx";
import { buttonsColumn, type Column, Named, Table } from "../ui/table.tsx";
import { Time } from "../ui/time.tsx";

const FILES = "/v1/files";

function Name({ file }: { file: FileMetadata }): VNode {
  const preview = (
    <ViewDialog title="Upload">
      <FilePanel file={storedFile(file)}>
        <Path path={file.filename} />
      </FilePanel>
    </ViewDialog>
  );
  return (
    <Named id={file.id}>
      <button class="bare link" onClick={() => openDialog(preview)}>
        <Revealed text={file.filename} />
      </button>
    </Named>
  );
}

function Delete({ id, filename }: FileMetadata): VNode {
  return (
    <Can need="admin">
      <Confirm
        verb="Delete"
        what={revealed(filename)}
        effect="It can be given to no other session. A session that has copied it keeps its copy."
        act={() => remove(`${FILES}/${id}`)}
      >
        <Dependents of={id} />
      </Confirm>
    </Can>
  );
}

const COLUMNS: Column<FileMetadata>[] = [
  { title: "File", cell: (file) => <Name file={file} /> },
  { title: "Size", cell: ({ size_bytes }) => showBytes(size_bytes) },
  { title: "Uploaded", kind: "minor", cell: ({ created_at }) => <Time at={created_at} /> },
  { title: "Expiry", kind: "minor", cell: ({ expires_at }) => (expires_at ? <Time at={expires_at} /> : "Never") },
  buttonsColumn((file) => <Delete {...file} />),
];

export function UploadsPage(): VNode {
  const none = (
    <Empty title="No uploads yet">
      <p>Attach a file to a message or to a new session, and it appears here.</p>
    </Empty>
  );
  return (
    <Page title="Uploads" about="Files that were given to agents. A session's outputs are in its Files tab.">
      <Table query={useList<FileMetadata>(FILES)} columns={COLUMNS} empty={none} />
    </Page>
  );
}
