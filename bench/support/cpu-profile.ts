import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";

const LISTED = 30;

export interface CpuProfile {
  nodes: { id: number; callFrame: { functionName: string; lineNumber: number }; children?: number[] }[];
  samples: number[];
}

/** Prints each function's share of the samples, alone and with what it calls, and saves all for Chrome's DevTools. */
export function reportProfile(profile: CpuProfile): void {
  const parents = new Map(profile.nodes.flatMap((node) => (node.children ?? []).map((child) => [child, node.id])));
  const names = new Map(
    profile.nodes.map(({ id, callFrame }) => [id, `${callFrame.functionName}:${callFrame.lineNumber + 1}`]),
  );
  const stackOf = (id: number | undefined): string[] =>
    id === undefined ? [] : [names.get(id) ?? "", ...stackOf(parents.get(id))];
  const stacks = profile.samples.map(stackOf);
  const views = { alone: stacks.map(([top]) => top), "with callees": stacks.flatMap((stack) => [...new Set(stack)]) };
  for (const [view, hits] of Object.entries(views)) {
    console.log(`Share of ${stacks.length} samples, ${view}:`);
    const ranked = [...Map.groupBy(hits, (name) => name)].sort(([, a], [, b]) => b.length - a.length);
    for (const [name, { length }] of ranked.slice(0, LISTED)) {
      console.log(`${((100 * length) / stacks.length).toFixed(1).padStart(7)}% ${name}`);
    }
  }
  const file = path.join(mkdtempSync(path.join(tmpdir(), "belay-profile-")), "steps.cpuprofile");
  writeFileSync(file, JSON.stringify(profile));
  console.log(`The whole profile is in ${file}.`);
}
