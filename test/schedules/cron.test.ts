import { describe, expect, it } from "vitest";
import { checkSchedule, latestSlot, slotsAfter } from "../../src/features/schedules/cron.ts";

const cron = (expression: string, timezone = "UTC") => ({ type: "cron" as const, expression, timezone });
const [NEW_YORK, NUUK] = ["America/New_York", "America/Nuuk"];

describe("when the clocks change", () => {
  it.each([
    ["a repeated time runs at its first pass", "30 1 * * *", NEW_YORK, "2026-11-01", "01T05:30 02T06:30"],
    ["a missing time runs as the gap ends", "30 2 * * *", NEW_YORK, "2026-03-08", "08T07:00 09T06:30"],
    ["so do those of a list", "30 1,13 * * *", NEW_YORK, "2026-11-01", "01T05:30 01T18:30"],
    ["two in one gap run once", "15,45 2 * * *", NEW_YORK, "2026-03-08", "08T07:00 09T06:15"],
    ["a gap of half an hour", "15 2 * * *", "Australia/Lord_Howe", "2026-10-03", "03T15:30 04T15:15"],
    ["a gap that starts at midnight", "0 0 * * *", "America/Havana", "2026-03-08", "08T05:00 09T04:00"],
    ["a gap that ends at midnight", "30 23 * * *", NUUK, "2026-03-28", "28T01:30 29T01:00 30T00:30"],
    ["the same, months ahead", "0 23 28 3 *", NUUK, "2025-07-01", "29T01:00 29T00:00"],
    ["the same, for a step", "*/30 23 * * *", NUUK, "2026-03-28", "28T01:00 28T01:30 30T00:00"],
    ["a repeated hour before midnight", "30 23 * * *", NUUK, "2026-10-24", "24T00:30 25T00:30 26T01:30"],
    ["a wildcard runs in both passes", "0 * * * *", NEW_YORK, "2026-11-01T04:30Z", "01T05:00 01T06:00 01T07:00"],
    ["a step skips a gap", "*/30 2 * * *", NEW_YORK, "2026-03-08", "09T06:00 09T06:30"],
  ])("%s", (_, expression, zone, from, expected) => {
    const slots = slotsAfter(cron(expression, zone), Date.parse(from), expected.split(" ").length);
    expect(slots.map((slot) => new Date(slot).toISOString().slice(8, 16)).join(" ")).toBe(expected);
  });

  const CHANGES = {
    [NEW_YORK]: ["2026-03-08T07:00Z", "2026-11-01T06:00Z"],
    [NUUK]: ["2026-03-29T01:00Z", "2026-10-25T01:00Z"],
  };

  it.each([
    ...["30 1 * * *", "30 2 * * *", "15,45 1-2 * * *", "*/20 * * * *"].map((expression) => [expression, NEW_YORK]),
    ...["30 23 * * *", "0,45 0,22,23 * * *"].map((expression) => [expression, NUUK]),
  ])("%s has the same slots in %s from wherever it is asked, forwards or backwards", (expression, zone) => {
    const schedule = cron(expression, zone);
    for (const change of CHANGES[zone].map(Date.parse)) {
      const slots = slotsAfter(schedule, change - 30 * 3_600_000, 110);
      for (let mark = change - 7_200_000; mark <= change + 7_200_000; mark += 300_000) {
        for (const now of [mark - 1, mark, mark + 999]) {
          expect(slotsAfter(schedule, now, 1)).toEqual([slots.find((slot) => slot > now)]);
          expect(latestSlot(schedule, slots[0], now)).toBe(slots.findLast((slot) => slot <= now));
        }
      }
    }
  });
});

describe("a schedule", () => {
  it.each(["0 9 * * 1-5", " 0  0 29 2 * ", "0 0 * jul WED", "0 0 * * 7", "1-30/5,45 */2 * * mon-fri"])(
    "may be %j",
    (expression) => expect(() => checkSchedule(cron(expression), 0)).not.toThrow(),
  );

  it.each([
    ["@daily", "must have five fields"],
    ["0 0 9 * * *", "must have five fields"],
    ["2030-01-01T00:00:00", "must have five fields"],
    ["0 0 L * *", '"L" is not'],
    ["0 0 * * 5#2", '"5#2" is not'],
    ["0 0 ? * +MON", '"?" is not'],
    ["61 * * * *", "Invalid value for minute: 61"],
    ["*/0 * * * *", "Syntax error"],
    ["0 0 30 2 *", "matches no date"],
  ])("may not be %j", (expression, problem) => {
    expect(() => checkSchedule(cron(expression), 0)).toThrow(`schedule.expression: ${problem}`);
  });

  it.each(["Mars/Olympus", "+02:00", " UTC"])("may not be in %j", (zone) => {
    expect(() => checkSchedule(cron("* * * * *", zone), 0)).toThrow("schedule.timezone: must be the IANA name");
  });
});
