// For each kind of failure and limit, the buttons that get the session going again.

import type { VNode } from "preact";
import type { ApiKey } from "../../src/features/keys/schemas.ts";
import type { Namespace } from "../../src/features/namespaces/schemas.ts";
import type { Session } from "../../src/wire/anthropic/schemas/sessions.ts";
import { caller, can } from "../client/access.ts";
import { post, remove, send, userMessage } from "../client/api.ts";
import { href } from "../client/route.ts";
import { ActionButton, Can } from "../ui/action.tsx";
import { SpendLimitFields, spendLimitFrom } from "../ui/caps.tsx";
import { FormDialog, openDialog } from "../ui/dialog.tsx";
import { EditDialog } from "../ui/edit.tsx";
import { Input } from "../ui/field.tsx";
import { BoundButtons } from "./bounds.tsx";
import { ForkButton } from "./fork.tsx";
import type { Transcript } from "./transcript.ts";

interface Props {
  session: Session;
  transcript: Transcript;
  halt: { type: string; message: string };
}

/** Only a message starts a turn. */
const goOn = ({ id }: Session): Promise<void> => send(id, userMessage("Go on."));

function GoOn({ session, label }: { session: Session; label: string }): VNode {
  return (
    <ActionButton need="run" class="primary" act={() => goOn(session)}>
      {label}
    </ActionButton>
  );
}

function Fork({ session, transcript, label = "Fork with another model" }: Props & { label?: string }): VNode {
  return <ForkButton session={session} at={transcript.history.points.at(-1)?.id} label={label} />;
}

/** The message names the cap that has no room. If it names none, the session only waits for the count. */
function SpendingCap(props: Props): VNode | null {
  const { session, halt } = props;
  const holder = /the (key|namespace)'s spend_limit/.exec(halt.message)?.[1];
  if (holder === undefined) return null;
  const [need, path] =
    holder === "key"
      ? (["admin", `/v1/belay/keys/${session.belay_key_id}`] as const)
      : (["server", `/v1/belay/namespaces/${caller.value?.namespace_id}`] as const);
  const dialog = (
    <EditDialog<ApiKey | Namespace>
      title={`The ${holder}'s spending cap`}
      path={path}
      changes={(values) => values.patch({ spend_limit: () => spendLimitFrom(values) })}
    >
      {({ name, spend_limit }) => (
        <>
          <p>It binds all the sessions of “{name}”. Those that it has paused go on once there is room.</p>
          <SpendLimitFields initial={spend_limit} />
        </>
      )}
    </EditDialog>
  );
  return (
    <>
      {can(need) ? (
        <button class="primary" onClick={() => openDialog(dialog)}>
          Change the {holder}'s cap
        </button>
      ) : (
        <span>Only {need === "admin" ? "an admin key" : "the server's own key"} can change this cap.</span>
      )}
      {halt.message.includes("has no price") && <Fork {...props} />}
    </>
  );
}

function Repository({ session, transcript }: Props): VNode | null {
  const { setback } = transcript.main;
  const url = setback?.type === "session.error" && "repository_url" in setback.error && setback.error.repository_url;
  const repository = session.resources.find((resource) => "url" in resource && resource.url === url);
  if (!repository || !("id" in repository)) return null;
  const path = `/v1/sessions/${session.id}/resources/${repository.id}`;
  const retry = async (authorization_token: string | undefined): Promise<void> => {
    await post(path, { authorization_token });
    await goOn(session);
  };
  const dialog = (
    <FormDialog
      title="Clone with a new token"
      verb="Try again"
      submit={({ text }) => retry(text("authorization_token"))}
    >
      <Input
        label="Token"
        hint={`For ${url}. The agent never sees it.`}
        name="authorization_token"
        type="password"
        required
      />
    </FormDialog>
  );
  const removal = (
    <FormDialog
      title="Go on without the repository?"
      verb="Go on"
      isDestructive
      submit={() => remove(path).then(() => goOn(session))}
    >
      <p>{url} is removed from this session.</p>
    </FormDialog>
  );
  return (
    <Can need="run">
      <button onClick={() => openDialog(dialog)}>Give a new token</button>
      <button onClick={() => openDialog(removal)}>Go on without it</button>
    </Can>
  );
}

export function Remedies(props: Props): VNode {
  const { session, transcript, halt } = props;
  const limit = halt.type === "limit_reached" ? transcript.limitReached?.limit : undefined;
  if (limit === "allowance") return <SpendingCap {...props} />;
  if (limit !== undefined) {
    return (
      <>
        <BoundButtons session={session} bound={limit} />
        {/* A fork has the same bounds, so it helps only if it has less behind it, or a cheaper model. */}
        {session.usage.output_tokens > 0 ? (
          <Fork {...props} label="Fork, and count from zero" />
        ) : (
          limit === "budget" && <Fork {...props} />
        )}
      </>
    );
  }
  switch (halt.type) {
    case "tool_use_limit_reached_error":
      return (
        <>
          <GoOn session={session} label="Go on" />
          <BoundButtons session={session} bound="max_steps" />
        </>
      );
    // The same history would meet the same end.
    case "refusal":
    case "compaction_limit_reached_error":
      return (
        <>
          <Fork {...props} />
          <a href={href("sessions", session.id, "timeline")}>Choose an earlier point</a>
        </>
      );
    default:
      return (
        <>
          <GoOn session={session} label="Try again" />
          {halt.type.startsWith("repository_") ? <Repository {...props} /> : <Fork {...props} />}
        </>
      );
  }
}
