import type { VNode } from "preact";
import { showUsd } from "../../src/client/text.ts";
import type { Session } from "../../src/wire/anthropic/schemas/sessions.ts";
import { capOf } from "../forms/limits.tsx";
import { Gauge } from "../ui/gauge.tsx";

export function titleOf({ title }: Session): string {
  return title || "Untitled session";
}

export function showCost({ usage }: Session): string {
  return usage.belay.cost_usd === null ? "No price" : showUsd(usage.belay.cost_usd);
}

export function Spend({ session }: { session: Session }): VNode {
  const cap = capOf(session);
  if (cap === null) return <span>{showCost(session)}</span>;
  return (
    <span class="spend">
      {showCost(session)} of {showUsd(cap)}
      <Gauge label="Budget spent" part={session.usage.belay.cost_usd ?? 0} whole={cap} isCap />
    </span>
  );
}

/** A self-hosted environment has none, and so no files to show, no forks, no exports and no outcomes. */
export function hasCheckpoints({ belay_work }: Session): boolean {
  return belay_work === undefined;
}
