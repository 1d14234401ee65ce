import { note } from "../core/loop/briefing.ts";
import type { StepContext } from "../core/loop/steps.ts";

/** The briefing that tells the model the date. In the system prompt, it would go stale or spoil the cached prefix. */
export async function noteDate(step: StepContext): Promise<void> {
  const now = new Date(step.clock.now());
  const weekday = now.toLocaleDateString("en", { weekday: "long", timeZone: "UTC" });
  note(step, "date", `Today is ${weekday}, ${now.toISOString().slice(0, 10)} (UTC).`);
}
