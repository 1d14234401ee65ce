// Gives a thread its skills and the workspace's instructions, from the last checkpoint and with no sandbox.
import { threadOf } from "../core/log/state.ts";
import { agentOf } from "../core/log/threads.ts";
import { note } from "../core/loop/briefing.ts";
import type { StepContext } from "../core/loop/steps.ts";
import { StepFailed } from "../core/ports/faults.ts";
import { enabledSandboxTools } from "../protocol/agent-tools.ts";
import { instructionsNote } from "./instructions.ts";
import { skillsNote } from "./listing.ts";
import { mountSkill, type SkillSources } from "./mount.ts";
import { checkpointOf, projectsIn } from "./workspace-files.ts";

/** To wait for such a failure would end every turn, and the turn can do without what failed. */
function isLasting(error: unknown): error is StepFailed {
  return error instanceof StepFailed && !error.retryable;
}

/** The folders of the agent's skills. A skill that cannot be had is reported, and marked so that this happens once. */
async function mountSkills(step: StepContext, sources: SkillSources): Promise<string[]> {
  const { log, thread } = step;
  const folders: string[] = [];
  for (const { skill_id, version } of agentOf(log.state, thread).skills) {
    const key = `failed:${version}`;
    if (key in log.state.workspace.mounts) continue;
    try {
      folders.push(await mountSkill(step, sources, version));
    } catch (error) {
      if (!isLasting(error)) throw error;
      const message = `The session goes on without version ${version} of the skill ${skill_id}. ${error.message}`;
      const problem = { type: "unknown_error", message, retry_status: { type: "exhausted" } } as const;
      log.append(
        [
          { type: "problem.reported", error: problem },
          { type: "workspace.mounted", key, version: skill_id },
        ],
        thread,
      );
    }
  }
  return folders;
}

export async function briefOnWorkspace(step: StepContext, sources: SkillSources): Promise<void> {
  const { log, thread } = step;
  if (enabledSandboxTools(agentOf(log.state, thread).tools).length === 0) return;
  const mounted = await mountSkills(step, sources);

  // The mark says which checkpoint these very notes were made from, so it stays true through a rewind or a revert.
  const { checkpoint: id, layers, mounts } = log.state.workspace;
  const key = `noted:${thread}`;
  const mark = (): string => {
    const { skills = 0, instructions = 0 } = threadOf(log.state, thread).context.notes;
    return `${id} ${skills} ${instructions}`;
  };
  if (id === null ? mark() === "null 0 0" : mounts[key] === mark()) return;
  try {
    const checkpoint = checkpointOf(sources.workspace, layers);
    const projects = await projectsIn(checkpoint);
    note(step, "skills", await skillsNote(checkpoint, mounted, projects));
    note(step, "instructions", await instructionsNote(checkpoint, projects));
    log.append([{ type: "workspace.mounted", key, version: mark() }], thread);
  } catch (error) {
    // A damaged checkpoint is reported, and stepped over, when a sandbox is restored from it.
    if (!isLasting(error)) throw error;
  }
}
