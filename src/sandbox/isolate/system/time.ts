import { Failure, unsupported } from "./errors.ts";
import { checkLength } from "./meter.ts";

const DAY_MS = 86_400_000;
const DAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const MONTHS = "January February March April May June July August September October November December".split(" ");
const UNIT_MS: Record<string, number> = {
  sec: 1000,
  second: 1000,
  min: 60_000,
  minute: 60_000,
  hour: 3_600_000,
  day: DAY_MS,
  week: 7 * DAY_MS,
};
const COMPOSITES: Record<string, string> = {
  F: "%Y-%m-%d",
  T: "%H:%M:%S",
  X: "%H:%M:%S",
  R: "%H:%M",
  D: "%m/%d/%y",
  x: "%m/%d/%y",
  r: "%I:%M:%S %p",
  c: "%a %b %e %T %Y",
  h: "%b",
};

/** Only UTC is simulated. */
export function checkZone(zone: string | undefined): void {
  if (!/^((Etc\/)?(UTC|GMT)0?)?$/.test(zone ?? "")) throw unsupported(`the time zone ${zone}`);
}

const dayOfYear = (date: Date): number =>
  Math.floor((date.getTime() - Date.UTC(date.getUTCFullYear(), 0)) / DAY_MS) + 1;

/** Text, or a number with its width and padding. */
function field(date: Date, letter: string): string | [value: number, width: number, fill?: string] | undefined {
  const [hours, weekday] = [date.getUTCHours(), date.getUTCDay()];
  const thursday = new Date(date.getTime() + (4 - (weekday || 7)) * DAY_MS);
  const fields: Record<string, ReturnType<typeof field>> = {
    Y: [date.getUTCFullYear(), 4],
    y: [date.getUTCFullYear() % 100, 2],
    m: [date.getUTCMonth() + 1, 2],
    d: [date.getUTCDate(), 2],
    e: [date.getUTCDate(), 2, " "],
    j: [dayOfYear(date), 3],
    H: [hours, 2],
    k: [hours, 2, " "],
    I: [hours % 12 || 12, 2],
    l: [hours % 12 || 12, 2, " "],
    M: [date.getUTCMinutes(), 2],
    S: [date.getUTCSeconds(), 2],
    s: [Math.floor(date.getTime() / 1000), 1],
    u: [weekday || 7, 1],
    w: [weekday, 1],
    V: [Math.ceil(dayOfYear(thursday) / 7), 2],
    G: [thursday.getUTCFullYear(), 4],
    A: DAYS[weekday],
    a: DAYS[weekday]?.slice(0, 3),
    B: MONTHS[date.getUTCMonth()],
    b: MONTHS[date.getUTCMonth()]?.slice(0, 3),
    p: hours < 12 ? "AM" : "PM",
    Z: "UTC",
    z: "+0000",
    ":z": "+00:00",
    n: "\n",
    t: "\t",
    "%": "%",
  };
  return fields[letter];
}

export function formatTime(format: string, date: Date): string {
  checkLength(256 * format.length);
  if (Number.isNaN(date.getTime())) throw new Failure("the time is out of range");
  return format.replace(/%([-_]?)(\d?)(:z|.)/gs, (directive, flag: string, digits: string, letter: string) => {
    if (letter === "N")
      return `${String(date.getUTCMilliseconds()).padStart(3, "0")}000000`.slice(0, Number(digits || 9));
    const composite = COMPOSITES[letter];
    const value = composite ? formatTime(composite, date) : field(date, letter);
    if (value === undefined || digits) throw unsupported(`the time format ${directive}`);
    if (typeof value === "string") return value;
    return String(value[0]).padStart(flag === "-" ? 0 : value[1], flag === "_" ? " " : (value[2] ?? "0"));
  });
}

const ISO =
  /^(\d{4})[-/]?(\d\d)[-/]?(\d\d)(?:[t ](\d\d):(\d\d)(?::(\d\d(?:\.\d+)?))?(?: ?([-+]\d\d):?(\d\d))?)?(?: ?(?:z|utc|gmt))?/;
const SHIFT =
  /^ ?(?:now|today|(yesterday|tomorrow)|(?:(last|next) |([-+]? ?\d+) ?)(second|sec|minute|min|hour|day|week|month|year)s?( ago)?)/;

/** `@SECONDS`, or a date in ISO's form followed by shifts such as `2 days ago`. Either part may be missing. */
export function parseTime(text: string): Date {
  if (/^@-?\d+(\.\d+)?$/.test(text)) return new Date(Number(text.slice(1)) * 1000);
  let rest = text.trim().toLowerCase();
  const iso = ISO.exec(rest);
  const date = new Date();
  if (iso) {
    const [year = 0, month = 1, day = 1, hour = 0, minute = 0, second = 0, zone = 0, zoneMinutes = 0] = iso
      .slice(1)
      .map((part) => Number(part ?? 0));
    date.setTime(Date.UTC(year, month - 1, day));
    if (date.getUTCMonth() !== month - 1 || hour > 23 || minute > 59 || second >= 60)
      throw new Failure(`invalid date '${text}'`);
    const offset = 60 * zone + (iso[7]?.startsWith("-") ? -zoneMinutes : zoneMinutes);
    date.setUTCHours(hour, minute - offset, 0, Math.round(1000 * second));
    rest = rest.slice(iso[0].length);
  }
  // After a time of day, GNU date reads the number in `+1 day` as a zone.
  const isAmbiguous = /\d:\d\d ?[-+] ?\d+ ?[a-z]/i.test(text);
  for (let shift; rest !== "" || !(iso || text); rest = rest.slice(shift[0].length)) {
    shift = SHIFT.exec(rest);
    if (!shift || isAmbiguous || text.length > 200) throw unsupported(`the date '${text}'`);
    const [, nearDay, step, digits = "0", unit = "day", ago] = shift;
    const word = nearDay ?? step;
    const count = (word ? (/last|yesterday/.test(word) ? -1 : 1) : Number(digits.replace(" ", ""))) * (ago ? -1 : 1);
    if (unit in UNIT_MS) date.setTime(date.getTime() + count * (UNIT_MS[unit] ?? 0));
    else date.setUTCMonth(date.getUTCMonth() + count * (unit === "year" ? 12 : 1));
  }
  return date;
}
