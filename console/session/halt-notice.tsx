import type { VNode } from "preact";
import { printable } from "../../src/client/text.ts";
import { LIMITS } from "../../src/limits.ts";
import type { Session } from "../../src/wire/anthropic/schemas/sessions.ts";
import { Icon } from "../ui/icon.tsx";
import { showMs, showTime } from "../ui/time.tsx";
import { Remedies } from "./remedies.tsx";
import { forPeople, isWait, type Retry } from "./setbacks.ts";
import { useTicks } from "./ticks.ts";
import type { Thread, Transcript } from "./transcript.ts";

const SECOND_MS = 1000;

function NextTry({ belay: { tries, retry_at } }: Pick<Retry, "belay">): VNode {
  useTicks(SECOND_MS);
  const seconds = Math.ceil((Date.parse(retry_at) - Date.now()) / SECOND_MS);
  const wait = seconds < 60 ? `${seconds} s` : showMs(seconds * SECOND_MS);
  return (
    <b>
      {tries === null ? "The next try" : `Try ${tries + 1} of ${LIMITS.stepTries}`}{" "}
      {/* A screen reader would otherwise read each second out. */}
      <time dateTime={retry_at} title={showTime(retry_at)} aria-live="off">
        {seconds > 0 ? `comes in ${wait}` : "is due"}
      </time>
      .
    </b>
  );
}

interface Props {
  session: Session;
  transcript: Transcript;
  thread: Thread;
}

/** A subagent's failure is only the result of its call, but a limit pauses every thread. */
function haltOf({ session, transcript, thread }: Props): Session["belay_status"]["error"] {
  const { state, error } = session.belay_status;
  const isHalted = state === "paused" || (state === "failed" && thread === transcript.main);
  return isHalted && !transcript.isOver ? error : null;
}

/** The id of the row that `HaltNotice` shows in its place. */
export function rowInNotice(props: Props): string | undefined {
  const { setback } = props.thread;
  return setback && (isWait(setback) || haltOf(props)) ? setback.id : undefined;
}

function WorkerWait({ session: { belay_work, environment_id }, transcript }: Props): VNode | null {
  if (belay_work === "active" || transcript.isOver || !transcript.openCalls.awaitsWorker) return null;
  return (
    <section class="standing warn" role="status">
      <p>
        <Icon name="spinner" /> <b>{belay_work === "starting" ? "A worker is starting." : "Waiting for a worker."}</b>
      </p>
      <p>
        The call runs once a worker of the self-hosted environment <code>{environment_id}</code> has taken the session.
      </p>
    </section>
  );
}

/** Why the thread is not at work, for as long as that is so. */
export function HaltNotice(props: Props): VNode | null {
  const { session, transcript, thread } = props;
  const { setback } = thread;
  if (setback && isWait(setback)) {
    return (
      <section class="standing warn" role="status">
        <p>
          <Icon name="spinner" />{" "}
          {setback.type === "session.error" ? (
            <NextTry belay={setback.belay} />
          ) : (
            <b>Waiting for a sandbox, at place {setback.position} in the queue.</b>
          )}
        </p>
        {setback.type === "session.error" && <p class="plain-text">{printable(setback.error.message)}</p>}
      </section>
    );
  }
  const halt = haltOf(props);
  if (!halt) return <WorkerWait {...props} />;
  const isPaused = session.belay_status.state === "paused";
  return (
    <section class={`standing ${isPaused ? "warn" : "bad"}`} role="alert">
      <p>
        <b>{isPaused ? "The session is paused." : "The turn failed."}</b>
      </p>
      <p class="plain-text">{printable(forPeople(halt.message))}</p>
      <div class="actions">
        <Remedies session={session} transcript={transcript} halt={halt} />
      </div>
    </section>
  );
}
