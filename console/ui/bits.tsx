import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Tone } from "../session/rows.ts";
import { Icon } from "./icon.tsx";

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Belay`;
  }, [title]);
}

export function Page(props: {
  title: string;
  about?: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  useTitle(props.title);
  return (
    <div class="scroller">
      <div class="page">
        <header class="page-head">
          <div>
            <h1>{props.title}</h1>
            {props.about && <p class="muted">{props.about}</p>}
          </div>
          <div class="actions">{props.actions}</div>
        </header>
        {props.children}
      </div>
    </div>
  );
}

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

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

/** A row that scrolls out of the window is taken down, and must come back as it was left. */
const opened = new Set<string>();

export function useOpen(id: string): [isOpen: boolean, toggle: () => void] {
  const [, setOpen] = useState(opened.has(id));
  const toggle = (): void => {
    if (!opened.delete(id)) opened.add(id);
    setOpen(opened.has(id));
  };
  return [opened.has(id), toggle];
}

/** Its children are not rendered until it is open. */
export function Fold(props: { id: string; summary: ComponentChildren; children: ComponentChildren }): VNode {
  const [isOpen, toggle] = useOpen(props.id);
  return (
    <div class="fold">
      <button class="bare" aria-expanded={isOpen} onClick={toggle}>
        <Icon name="chevron" />
        {props.summary}
      </button>
      {isOpen && <div class="fold-body">{props.children}</div>}
    </div>
  );
}

export function Choice<Value extends string>(props: {
  label: string;
  options: Record<Value, string>;
  value: Value;
  onChange: (value: Value) => void;
}): VNode {
  return (
    <div class="choice" role="group" aria-label={props.label}>
      {(Object.keys(props.options) as Value[]).map((value) => (
        <button key={value} aria-pressed={value === props.value} onClick={() => props.onChange(value)}>
          {props.options[value]}
        </button>
      ))}
    </div>
  );
}

export function Filter(props: { label: string; value: string; onChange: (value: string) => void }): VNode {
  return (
    <input
      type="search"
      aria-label={props.label}
      aria-keyshortcuts="/"
      placeholder={props.label}
      value={props.value}
      onInput={(event) => props.onChange(event.currentTarget.value)}
    />
  );
}

export function matches(filter: string, ...fields: (string | null | undefined)[]): boolean {
  const text = fields.join(" ").toLowerCase();
  const words = filter.toLowerCase().split(/\s+/);
  return words.every((word) => text.includes(word));
}

export function Facts({ facts }: { facts: [label: string, value: ComponentChildren][] }): VNode {
  return (
    <dl class="facts">
      {facts.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
