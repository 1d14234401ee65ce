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

/** The month's number from 1, matched by its first three letters, or 0 if there is no match. */
export const monthNumber = (text: string): number =>
  MONTHS.findIndex((month) => month.slice(0, 3).toLowerCase() === text.slice(0, 3).toLowerCase()) + 1;

export const isUtc = (zone: string | undefined): boolean => /^((Etc\/)?(UTC|GMT)0?)?$/.test(zone ?? "");

/** Only `date` knows other zones. */
export function checkZone(zone: string | undefined): void {
  if (!isUtc(zone)) throw unsupported(`the time zone ${zone}`);
}

/** A zone at one time. */
interface Zone {
  /** Such as `+05:30`. */
  offset: string;
  name: string | undefined;
}

/** The abbreviations on which `Intl` and the C library agree. */
const ZONE_NAMES = /^([ECMP][SD]T|AK[SD]T|HST|GMT|BST|[CEW]ES?T|JST|IST|AE[SD]T)$/;

export function zoneAt(date: Date, timeZone: string): Zone {
  const describe = (locale: string, timeZoneName: "short" | "longOffset"): string =>
    new Intl.DateTimeFormat(locale, { timeZone, timeZoneName })
      .formatToParts(date)
      .find(({ type }) => type === "timeZoneName")?.value ?? "";
  try {
    if (!/^[A-Z][a-z]+\/[A-Z]/.test(timeZone)) throw new RangeError();
    const names = ["en-US", "en-GB", "en-AU", "en-IN", "ja-JP"].values().map((locale) => describe(locale, "short"));
    return {
      offset: describe("en-US", "longOffset").slice("GMT".length) || "+00:00",
      name: names.find((name) => ZONE_NAMES.test(name)),
    };
  } catch {
    throw unsupported(`the time zone ${timeZone}`);
  }
}

const dayOfYear = (date: Date): number =>
  Math.floor((date.getTime() - Date.UTC(date.getUTCFullYear(), 0)) / DAY_MS) + 1;

/** Text, or a number with its width and padding. */
function field(
  instant: Date,
  letter: string,
  { offset, name }: Zone,
): string | [value: number, width: number, fill?: string] | undefined {
  const minutes = 60 * Number(offset.slice(0, 3)) + Number(offset.charAt(0) + offset.slice(4, 6));
  const date = new Date(instant.getTime() + 60_000 * minutes);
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
    s: [Math.floor(instant.getTime() / 1000), 1],
    U: [Math.floor((dayOfYear(date) + 6 - weekday) / 7), 2],
    W: [Math.floor((dayOfYear(date) + 7 - (weekday || 7)) / 7), 2],
    u: [weekday || 7, 1],
    w: [weekday, 1],
    V: [Math.ceil(dayOfYear(thursday) / 7), 2],
    G: [thursday.getUTCFullYear(), 4],
    A: DAYS[weekday],
    a: DAYS[weekday]?.slice(0, 3),
    B: MONTHS[date.getUTCMonth()],
    b: MONTHS[date.getUTCMonth()]?.slice(0, 3),
    p: hours < 12 ? "AM" : "PM",
    Z: name,
    z: offset.replace(":", ""),
    ":z": offset,
    n: "\n",
    t: "\t",
    "%": "%",
  };
  return fields[letter];
}

export function formatTime(format: string, date: Date, zone: Zone = { offset: "+00:00", name: "UTC" }): string {
  checkLength(256 * format.length);
  if (Number.isNaN(date.getTime())) throw new Failure("the time is out of range");
  return format.replace(/%([-_]?)(\d?)(:z|.)/gs, (directive, flag: string, digits: string, letter: string) => {
    if (letter === "N")
      return `${String(date.getUTCMilliseconds()).padStart(3, "0")}000000`.slice(0, Number(digits || 9));
    const composite = COMPOSITES[letter];
    const value = composite ? formatTime(composite, date, zone) : field(date, letter, zone);
    if (value === undefined || digits) throw unsupported(`the time format ${directive}`);
    if (typeof value === "string") return value;
    return String(value[0]).padStart(flag === "-" ? 0 : value[1], flag === "_" ? " " : (value[2] ?? "0"));
  });
}

const ISO =
  /^(\d{4})[-/]?(\d\d)[-/]?(\d\d)(?:[t ](\d\d):(\d\d)(?::(\d\d(?:\.\d+)?))?(?: ?([-+]\d\d):?(\d\d))?)?(?: ?(?:z|utc|gmt))?/;
const SHIFT =
  /^ ?(?:now|today|(yesterday|tomorrow)|(?:(last|next) |([-+]? ?\d+) ?)(second|sec|minute|min|hour|day|week|month|year)s?( ago)?)/;

const SPELLINGS = [
  /^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?<month>[a-z]{3,9}) {1,2}(?<day>\d\d?),? (?<year>\d{4})/,
  /^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?<day>\d\d?)[ -](?<month>[a-z]{3,9})[ -](?<year>\d{4})/,
  /^(?<month>\d\d?)\/(?<day>\d\d?)\/(?<year>\d{4})/,
  /^(?<year>\d{4})[-/](?<month>\d\d?)[-/](?<day>\d\d?)/,
];

/** Rewrites the date at the start of `text` in ISO form. */
function withIsoDate(text: string): string {
  const match = SPELLINGS.map((spelling) => spelling.exec(text)).find(Boolean);
  if (!match?.groups) return text;
  const { year, month = "", day = "" } = match.groups;
  return `${year}-${String(Number(month) || monthNumber(month)).padStart(2, "0")}-${day.padStart(2, "0")}${text.slice(match[0].length)}`;
}

/** `@SECONDS`, or a date followed by shifts such as `2 days ago`. Either part may be missing. */
export function parseTime(text: string): Date {
  if (/^@-?\d+(\.\d+)?$/.test(text)) return new Date(Number(text.slice(1)) * 1000);
  let rest = withIsoDate(text.trim().toLowerCase());
  const iso = ISO.exec(rest);
  const date = new Date();
  if (iso) {
    const [year = 0, month = 1, day = 1, hour = 0, minute = 0, second = 0, zone = 0, zoneMinutes = 0] = iso
      .slice(1)
      .map((part) => Number(part ?? 0));
    date.setUTCFullYear(year, month - 1, day);
    if (date.getUTCMonth() !== month - 1 || hour > 23 || minute > 59 || second >= 60)
      throw new Failure(`invalid date '${text}'`);
    const offset = 60 * zone + (iso[7]?.startsWith("-") ? -zoneMinutes : zoneMinutes);
    date.setUTCHours(hour, minute - offset, 0, Math.round(1000 * second));
    rest = rest.slice(iso[0].length);
  }
  // After a time of day, GNU date reads the number in `+1 day` as a zone.
  const isAmbiguous = /\d:\d\d ?[-+] ?\d+ ?[a-z]/i.test(text);
  // The shifts are added up first, so that a month is counted from the day that was given.
  let [months, ms] = [0, 0];
  for (let shift; rest !== "" || !(iso || text); rest = rest.slice(shift[0].length)) {
    shift = SHIFT.exec(rest);
    if (!shift || isAmbiguous || text.length > 200) throw unsupported(`the date '${text}'`);
    const [, nearDay, step, digits = "0", unit = "day", ago] = shift;
    const word = nearDay ?? step;
    const count = (word ? (/last|yesterday/.test(word) ? -1 : 1) : Number(digits.replace(" ", ""))) * (ago ? -1 : 1);
    if (unit in UNIT_MS) ms += count * (UNIT_MS[unit] ?? 0);
    else months += count * (unit === "year" ? 12 : 1);
  }
  return new Date(date.setUTCMonth(date.getUTCMonth() + months) + ms);
}
