import { Cron, CronPattern } from "croner";
import { messageOf, RequestError } from "../../core/errors.ts";
import type { CronSchedule } from "./schemas.ts";

const MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec";
const DAYS = "sun|mon|tue|wed|thu|fri|sat";
const VALUE = `(\\d+|${MONTHS}|${DAYS})`;
const ITEM = `(\\*|${VALUE}(-${VALUE})?)(/\\d+)?`;
/** Croner accepts more, such as L and #. Only POSIX syntax is allowed, since whatever the API accepts must be kept. */
const POSIX_FIELD = new RegExp(`^${ITEM}(,${ITEM})*$`, "i");

/** With `no-wildcard`, any named time of day runs once on a day when the clocks change, in a list or a range too. */
const RULES = { mode: "5-part", fixedTimeRule: "no-wildcard" } as const;

function cronOf({ expression, timezone }: CronSchedule): Cron {
  return new Cron(expression.trim(), { timezone, ...RULES });
}

/** What the clocks of a zone show at `time`, as a time in UTC. */
const clockAt = (time: number, timeZone: string): number =>
  Date.parse(`${new Date(time).toLocaleString("sv-SE", { timeZone }).replace(" ", "T")}Z`);

/** Croner drops a named time if the clocks jump over it to midnight, as in America/Nuuk. This gives that midnight. */
function droppedSlot({ expression, timezone }: CronSchedule, time: number): number | undefined {
  const { isFixedTime, hour } = new CronPattern(expression.trim(), timezone, RULES);
  if (!isFixedTime || !hour[23]) return undefined;
  const wanted = cronOf({ type: "cron", expression, timezone: "UTC" }).nextRun(new Date(clockAt(time, timezone)));
  if (wanted?.getUTCHours() !== 23) return undefined;
  const aboutNoon = Number(wanted) - 11 * 3_600_000 - (clockAt(time, timezone) - time);
  const midnight = Number(cronOf({ type: "cron", expression: "0 0 * * *", timezone }).nextRun(new Date(aboutNoon)));
  return clockAt(midnight - 1000, timezone) < Number(wanted) ? midnight : undefined;
}

/** The first `count` slots that are later than `time`. */
export function slotsAfter(schedule: CronSchedule, time: number, count: number): number[] {
  const cron = cronOf(schedule);
  const slots: number[] = [];
  while (slots.length < count) {
    const after = slots.at(-1) ?? time;
    const slot = droppedSlot(schedule, after) ?? cron.nextRun(new Date(after))?.getTime();
    if (slot === undefined) break;
    slots.push(slot);
  }
  return slots;
}

/** The last slot that is no later than `time`, given that `first` is such a slot. */
export function latestSlot(schedule: CronSchedule, first: number, time: number): number {
  const [latest = first] = cronOf(schedule)
    .previousRuns(1, new Date(time + 1))
    .map(Number);
  const slot = Math.max(first, latest);
  const dropped = droppedSlot(schedule, slot) ?? Infinity;
  return dropped <= time ? dropped : slot;
}

function isZone(name: string): boolean {
  try {
    // Intl also takes an offset, which would not follow the clocks of the place that was meant.
    return /^[a-z]/i.test(new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone);
  } catch {
    return false;
  }
}

function expressionProblem(schedule: CronSchedule, now: number): string | null {
  const fields = schedule.expression.trim().split(/\s+/);
  if (fields.length !== 5) {
    return 'must have five fields, as in "0 9 * * 1-5": minute, hour, day of month, month and day of week';
  }
  const odd = fields.find((field) => !POSIX_FIELD.test(field));
  if (odd !== undefined) return `${JSON.stringify(odd)} is not a number, a name, *, or a list, range or step of those`;
  try {
    return slotsAfter(schedule, now, 1).length === 0 ? "matches no date" : null;
  } catch (error) {
    return messageOf(error).replace(/^CronPattern: /, "");
  }
}

/** Throws an `invalid` error that names the faulty field. */
export function checkSchedule(schedule: CronSchedule, now: number): void {
  if (!isZone(schedule.timezone)) {
    throw new RequestError(
      "invalid",
      "schedule.timezone: must be the IANA name of a time zone, such as Europe/Berlin or UTC",
    );
  }
  const problem = expressionProblem(schedule, now);
  if (problem !== null) throw new RequestError("invalid", `schedule.expression: ${problem}`);
}
