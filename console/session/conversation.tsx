import type { VNode } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { oneLine, printable } from "../../src/client/text.ts";
import type { Session } from "../../src/wire/anthropic/schemas/sessions.ts";
import { href, hrefWith, routeParams, setRouteParams } from "../client/route.ts";
import { useStore } from "../client/store.ts";
import { ApprovalCard } from "../ui/approval.tsx";
import { Fold } from "../ui/fold.tsx";
import { FollowEnd } from "../ui/follow-end.tsx";
import { Icon } from "../ui/icon.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Empty } from "../ui/states.tsx";
import { Time } from "../ui/time.tsx";
import { Windowed } from "../ui/windowed.tsx";
import { Attachments } from "./attachments.tsx";
import { Call } from "./call.tsx";
import { Composer } from "./composer.tsx";
import { HaltNotice, rowInNotice } from "./halt-notice.tsx";
import { type MessageRow, nameOf, type RemarkRow, type Row, subjectOf, textOf } from "./rows.ts";
import type { Transcript } from "./transcript.ts";

const COMMAND_CHARS = 120;

/** It also works when the address names that row already. */
function RowLink({ sessionId, at, label }: { sessionId: string; at: string; label: string }): VNode {
  const revisit = (): void => {
    if (routeParams.value.at === at) setRouteParams({ at });
  };
  return (
    <a href={hrefWith({ at }, "sessions", sessionId)} onClick={revisit}>
      {label}
    </a>
  );
}

function Message({ row: { author, content, at } }: { row: MessageRow }): VNode {
  const text = textOf(content);
  if (author === "agent") return <Markdown text={text} />;
  return (
    <div class="prompt">
      <small class="muted">
        {author === "system" && "System · "}
        {at === null ? "Queued" : <Time at={at} clock />}
      </small>
      <p class="plain-text">{printable(text)}</p>
      <Attachments content={content} />
    </div>
  );
}

function Remark({ row, sessionId }: { row: RemarkRow; sessionId: string }): VNode {
  const { id, tone, text, detail, quote, link } = row;
  return (
    <div class={`remark ${tone}`}>
      {detail === undefined ? (
        <p>
          {printable(text)}{" "}
          {link &&
            ("at" in link ? (
              <RowLink sessionId={sessionId} {...link} />
            ) : (
              <a href={href("sessions", link.sessionId ?? sessionId, ...link.to)}>{link.label}</a>
            ))}
        </p>
      ) : (
        <Fold id={id} summary={printable(text)}>
          <p class="plain-text">{printable(detail)}</p>
        </Fold>
      )}
      {quote !== undefined && <blockquote class="plain-text">{printable(quote)}</blockquote>}
    </div>
  );
}

/** A job's own row may be far above. */
function RunningJobs({ session, transcript }: Props): VNode {
  const calls = [...transcript.jobs.values()].flatMap((id) => transcript.callAt(id) ?? []);
  return (
    <>
      {calls.map(({ id, call }) => (
        <p key={id} class="working muted">
          <Icon name="spinner" /> A job is running:{" "}
          <RowLink sessionId={session.id} at={id} label={oneLine(subjectOf(call), COMMAND_CHARS)} />
        </p>
      ))}
    </>
  );
}

function Threads({ session, transcript, threadId }: Props): VNode | null {
  if (transcript.subagents.size === 0) return null;
  return (
    <nav class="threads" aria-label="Threads">
      <a href={href("sessions", session.id)} aria-current={threadId === undefined}>
        Main thread
      </a>
      {[...transcript.subagents].map(([id, { name, isRunning }], index) => (
        <a key={id} href={href("sessions", session.id, "threads", id)} aria-current={id === threadId}>
          {isRunning && <Icon name="spinner" label="Running" />}
          {name} <span class="muted">{index + 1}</span>
        </a>
      ))}
    </nav>
  );
}

interface Props {
  session: Session;
  transcript: Transcript;
  /** A subagent's, if it is not the main thread that is shown. */
  threadId: string | undefined;
}

export function Conversation(props: Props): VNode {
  const { session, transcript } = props;
  const { main, subagents, openCalls, history } = transcript;
  const params = useStore(routeParams);
  const sought = transcript.placeOf(params.at ?? "");
  const soughtId = sought?.thread.rows[sought.index]?.id;
  const thread = sought?.thread ?? subagents.get(props.threadId ?? "") ?? main;
  const notice = { session, transcript, thread };
  // The scroller starts afresh at each change of address.
  const visit = useMemo(() => ({}), [params, thread]);
  const hiddenId = rowInNotice(notice);
  useLayoutEffect(() => {
    const row = document.querySelector<HTMLElement>(".row.sought");
    row?.scrollIntoView({ block: "center" });
    row?.focus({ preventScroll: true });
  }, [params]);
  const { rows, draft, queued } = thread;
  const isWorking = thread === main ? session.status === "running" : thread.isRunning;
  const show = (row: Row): VNode | false =>
    row.id !== hiddenId && (
      <div
        key={row.id}
        class={`row row-${row.kind} ${history.isUndone(row.id) ? "undone" : ""} ${row.id === soughtId ? "sought" : ""}`}
        tabIndex={row.id === soughtId ? -1 : undefined}
      >
        {row.kind === "message" && <Message row={row} />}
        {row.kind === "remark" && <Remark row={row} sessionId={session.id} />}
        {row.kind === "call" && <Call row={row} sessionId={session.id} transcript={transcript} />}
      </div>
    );
  return (
    <>
      <Threads {...props} threadId={thread.id} />
      <FollowEnd key={visit} label="Conversation" startsAway={sought !== undefined && soughtId !== hiddenId}>
        {rows.length + queued.size === 0 && (
          <Empty title="Nothing has been said yet">
            <p>Send a message to start the first turn.</p>
          </Empty>
        )}
        <Windowed items={rows} rowHeight={64} startAt={sought?.index ?? rows.length}>
          {show}
        </Windowed>
        {draft && show(draft)}
        {[...queued.values()].map(show)}
        {openCalls.asking.map((call, index) => (
          <ApprovalCard
            key={call.id}
            sessionId={session.id}
            callId={call.id}
            name={nameOf(call)}
            input={call.input}
            reason={call.belay?.reason ?? null}
            place={`${index} of ${openCalls.asking.length}`}
          >
            {subagents.get(call.session_thread_id ?? "")?.name}
          </ApprovalCard>
        ))}
        <HaltNotice {...notice} />
        <RunningJobs {...props} />
        {isWorking && (
          <p class="working muted">
            <Icon name="spinner" /> Working
          </p>
        )}
      </FollowEnd>
      {thread === main && !transcript.isOver && (
        <Composer session={session} canInterrupt={session.status !== "idle" || openCalls.size > 0} />
      )}
    </>
  );
}
