import { threadPrompt } from "../core/context/thread-prompt.ts";
import { note } from "../core/loop/briefing.ts";
import type { StepContext } from "../core/loop/steps.ts";
import { networkOf } from "../core/policy/network.ts";
import { describeNetwork } from "../tools/prompt.ts";

/** Tells the model of hosts that were allowed after its prompt was written. A new prompt would spoil the cache. */
export async function noteNetwork(step: StepContext): Promise<void> {
  const { config } = step.log.state;
  const now = describeNetwork(networkOf(config));
  const isWidened = now !== describeNetwork(config.environment.networking);
  const isNews = isWidened && !threadPrompt(step.log, step.thread).system.includes(now);
  note(step, "the network", isNews ? `The user has changed what you may reach. ${now}` : null);
}
