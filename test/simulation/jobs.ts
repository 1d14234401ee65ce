// Jobs in the simulation. As with other commands, each has a token that it writes once and sends at most once.

import assert from "node:assert/strict";
import { calls } from "../world/model.ts";

const COMMANDS = [
  (token, ms) => `sleep ${ms}; append ledger ${token}`,
  (token, ms) => `post http://site.test/${token}; sleep ${ms}; append ledger ${token}`,
  (token, ms) => `append ledger ${token}; checkpoint; report ${token}; sleep ${ms}`,
];

/** Starts a job, or does something to the latest that the model has heard of. */
export function jobReply(random: () => number, token: string, request) {
  const pick = (items) => items[Math.floor(random() * items.length)];
  const id = JSON.stringify(request.messages.slice(-6))
    .match(/job_\w{9}/g)
    ?.at(-1);
  if (id && random() < 0.6) return calls(["job", { action: pick(["wait", "wait", "read", "kill"]), id }]);
  // The longest of them become jobs without being asked to.
  const ms = Math.floor(random() ** 3 * 150_000);
  return calls(["bash", { command: pick(COMMANDS)(token, ms), background: random() < 0.7 }]);
}

/** The command that the event shows to have succeeded as a job, so that its files are owed. */
export function finishedJob(event, seen): string | undefined {
  const text = event.type === "belay.job_ended" ? event.text : event.content?.[0]?.text;
  const [, id] = /\[(job_\w+) ended with exit code 0/.exec(text ?? "") ?? [];
  return id && seen.find(({ type, job_id }) => type === "belay.job_started" && job_id === id)?.command;
}

/** Once the session has come to rest. */
export function checkJobs(seen, sent: string[]) {
  const idsOf = (type: string) => seen.flatMap((event) => (event.type === type ? event.job_id : [])).sort();
  assert.deepEqual(idsOf("belay.job_ended"), idsOf("belay.job_started"), "A job did not end exactly once.");
  for (const { job_id, command } of seen.filter(({ type }) => type === "belay.job_started")) {
    const [post] = /(?<=post )[^;]+/.exec(command) ?? [];
    const notes = seen.flatMap(({ type, text }) => (type === "belay.note" ? text.split("\n\n") : []));
    const loss = notes.find((note) => note.includes(job_id) && note.includes("was lost"))?.split("Outcome unknown")[1];
    if (loss && sent.includes(`POST ${post}`) && !loss.includes("earlier requests"))
      assert.ok(loss.includes(post), "A lost job does not list its request.");
  }
}
