import type { VNode } from "preact";

const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "short" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const FULL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

function relative(time: number): string {
  const minutes = Math.trunc((time - Date.now()) / 60_000);
  if (minutes === 0) return time > Date.now() + 5000 ? "within a minute" : "just now";
  if (Math.abs(minutes) < 60) return RELATIVE.format(minutes, "minute");
  const hours = Math.round(minutes / 60);
  return Math.abs(hours) < 48 ? RELATIVE.format(hours, "hour") : RELATIVE.format(Math.round(hours / 24), "day");
}

export function Time({ at, clock }: { at: string; clock?: boolean }): VNode {
  const time = Date.parse(at);
  return (
    <time dateTime={at} title={FULL.format(time)}>
      {clock ? CLOCK.format(time) : relative(time)}
    </time>
  );
}

export function showMs(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 3_600_000 ? `${(ms / 60_000).toFixed(1)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}
