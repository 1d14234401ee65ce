import type { VNode } from "preact";
import type { Session } from "../../src/wire/anthropic/schemas/sessions.ts";
import { useResource } from "../client/query.ts";
import { Icon } from "../ui/icon.tsx";
import { useTitle } from "../ui/page.tsx";
import { Empty, Loading, Pending, Problem } from "../ui/states.tsx";
import { Conversation } from "./conversation.tsx";
import { Header } from "./header.tsx";
import { useLiveSession } from "./live.ts";
import { SessionFiles } from "./resources.tsx";
import { hasCheckpoints, titleOf } from "./summary.tsx";
import { Timeline } from "./timeline.tsx";
import { TraceView } from "./trace.tsx";

/** `part` is the thread, the point or the span that the view shows. */
export function SessionPage({ id, view = "", part }: { id: string; view?: string; part?: string }): VNode {
  const live = useLiveSession(id);
  const { transcript, isCaughtUp, isCutOff } = live;
  const revision = isCaughtUp && !isCutOff ? transcript.revision : -1;
  const query = useResource<Session>(`/v1/sessions/${id}`, { revision, polls: true });
  const { data: session, problem } = query;
  useTitle(session ? titleOf(session) : "Session");
  if (session === undefined)
    return (
      <div class="page">
        <Pending query={query} />
      </div>
    );
  const body = (): VNode => {
    if ((view === "files" || view === "timeline") && !hasCheckpoints(session)) {
      return (
        <Empty title="The files stay on the worker">
          <p>A self-hosted environment has no checkpoints, so there is nothing to browse, rewind or fork.</p>
        </Empty>
      );
    }
    if (view === "files") return <SessionFiles session={session} />;
    if (!isCaughtUp) return <Loading />;
    if (view === "trace")
      return <TraceView sessionId={id} transcript={transcript} spanId={part} isIdle={session.status === "idle"} />;
    if (view === "timeline") return <Timeline session={session} history={transcript.history} pointId={part} />;
    return <Conversation session={session} transcript={transcript} threadId={part} />;
  };
  return (
    <>
      <Header
        session={session}
        transcript={isCaughtUp ? transcript : undefined}
        view={view === "threads" ? "" : view}
      />
      <Problem text={live.problem ?? (isCutOff || transcript.isDeleted ? null : problem)} />
      {isCutOff && live.problem === null && (
        <p class="notice warn" role="status">
          <Icon name="spinner" /> <span>Reconnecting. Nothing will be missed.</span>
        </p>
      )}
      {body()}
    </>
  );
}
