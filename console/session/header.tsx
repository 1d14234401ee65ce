import type { VNode } from "preact";
import { counted } from "../../src/client/text.ts";
import type { PreviewLink } from "../../src/features/previews/schemas.ts";
import type { Session } from "../../src/wire/anthropic/schemas/sessions.ts";
import { can } from "../client/access.ts";
import { post, remove } from "../client/api.ts";
import { go, href } from "../client/route.ts";
import { download } from "../client/transfer.ts";
import { ActionButton } from "../ui/action.tsx";
import { Badge } from "../ui/badge.tsx";
import { Confirm, openDialog } from "../ui/dialog.tsx";
import { Icon } from "../ui/icon.tsx";
import { DefineOutcome } from "../ui/outcome.tsx";
import { StatusBadge } from "../ui/status.tsx";
import { showMs } from "../ui/time.tsx";
import { EditSession } from "./edit.tsx";
import { ForkButton } from "./fork.tsx";
import { OutputCount } from "./resources.tsx";
import type { EventOf } from "./rows.ts";
import { hasCheckpoints, Spend, titleOf } from "./summary.tsx";
import type { Transcript } from "./transcript.ts";

const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });
const VIEWS = { "": "Conversation", files: "Files", timeline: "Timeline", trace: "Trace" };

function tokensOf({ usage }: Session): number {
  const written = usage.cache_creation.ephemeral_5m_input_tokens + usage.cache_creation.ephemeral_1h_input_tokens;
  return usage.input_tokens + usage.output_tokens + usage.cache_read_input_tokens + written;
}

function Actions({ session, forkAt, ports }: { session: Session; forkAt: string | undefined; ports: number[] }): VNode {
  const { id, status, belay_status } = session;
  const isOpen = session.archived_at === null;
  const isAtRest = status === "idle" || status === "terminated";
  const canStop = belay_status.running_jobs > 0 || !["idle", "failed"].includes(belay_status.state);
  const takesOutcome =
    isOpen && hasCheckpoints(session) && session.outcome_evaluations.every(({ completed_at }) => completed_at !== null);
  return (
    <div class="actions">
      {isOpen &&
        ports.map((port) => (
          <ActionButton
            key={port}
            need="run"
            class="primary"
            act={() => openPreview(id, port)}
          >{`Preview port ${port}`}</ActionButton>
        ))}
      {isOpen && canStop && (
        <ActionButton need="run" class="stop" act={() => post(`/v1/belay/sessions/${id}/stop`)}>
          Stop
        </ActionButton>
      )}
      {takesOutcome && can("run") && (
        <button onClick={() => openDialog(<DefineOutcome sessionId={id} />)}>Define outcome</button>
      )}
      {isOpen && can("run") && <button onClick={() => openDialog(<EditSession id={id} />)}>Edit</button>}
      <ForkButton session={session} at={forkAt} />
      {hasCheckpoints(session) && (
        <ActionButton need="run" act={() => download(`/v1/belay/sessions/${id}/export`, `${id}.tar`)}>
          Export
        </ActionButton>
      )}
      {isOpen && isAtRest && can("run") && (
        <Confirm
          verb="Archive"
          what="this session"
          effect="It becomes read-only, for good, and its jobs end. Its events and files are kept."
          act={() => post(`/v1/sessions/${id}/archive`)}
        />
      )}
      {isAtRest && can("admin") && (
        <Confirm
          verb="Delete"
          what="this session"
          effect="Its events and files are deleted, for good, and its jobs end. Its forks keep theirs."
          act={() => remove(`/v1/sessions/${id}`).then(() => go("sessions"))}
        />
      )}
    </div>
  );
}

/** An import's original is on another server, or gone. */
function Origin({ event }: { event: EventOf<"belay.forked"> }): VNode {
  if (event.imported) return <span>Imported</span>;
  return (
    <a href={href("sessions", event.parent_session_id, "timeline", event.parent_event_id)}>
      <Icon name="fork" /> Fork of another session
    </a>
  );
}

interface Props {
  session: Session;
  /** Undefined until it has been read to its end. */
  transcript: Transcript | undefined;
  view: string;
}

export function Header({ session, transcript, view }: Props): VNode {
  const { id, agent, usage, belay_status } = session;
  const { openCalls, origin, history, previews = [], isDeleted = false } = transcript ?? {};
  return (
    <header class="session-head">
      <div class="title">
        <h1>{titleOf(session)}</h1>
        <span role="status">
          {isDeleted ? <Badge>Deleted</Badge> : <StatusBadge session={session} asks={!!openCalls?.asking.length} />}
        </span>
      </div>
      <p class="about muted">
        {origin && <Origin event={origin} />}
        {belay_status.running_jobs > 0 && <span>{counted(belay_status.running_jobs, "job")} running</span>}
        <span class="minor">{agent.name}</span>
        <span>{agent.model.id}</span>
        <Spend session={session} />
        <span class="minor">{COMPACT.format(tokensOf(session))} tokens</span>
        <span class="minor">{showMs(usage.active_seconds * 1000)} active</span>
        <code class="minor">{id}</code>
      </p>
      {!isDeleted && <Actions session={session} forkAt={history?.points.at(-1)?.id} ports={[...previews]} />}
      <nav class="tabs" aria-label="Views of the session">
        {Object.entries(VIEWS).map(([name, label]) => (
          <a key={name} href={href("sessions", id, ...(name ? [name] : []))} aria-current={name === view && "page"}>
            {label} {name === "files" && !isDeleted && hasCheckpoints(session) && <OutputCount session={session} />}
          </a>
        ))}
      </nav>
    </header>
  );
}

/** The app gets a tab of its own, with no handle on this one, which holds a key. */
async function openPreview(sessionId: string, port: number): Promise<void> {
  const { url } = await post<PreviewLink>(`/v1/belay/sessions/${sessionId}/previews`, { port });
  window.open(url, "_blank", "noopener,noreferrer");
}
