// Tells the model which skills there are. It reads one only when it needs it.
import { LIMITS } from "../limits.ts";
import type { StoredFile } from "../workspace/files/stored.ts";
import { type Checkpoint, oneLine, startOf } from "./workspace-files.ts";

const SKILL_FOLDERS = [".agents/skills", ".claude/skills"];

const INTRODUCTION = `You have these skills. Each is a folder of instructions for one kind of task. Before you start on \
a task that fits a skill's description, read its SKILL.md and follow it. Paths in that file are relative to its folder.`;

async function* workspaceFolders(checkpoint: Checkpoint, projects: string[]): AsyncGenerator<string> {
  for (const parent of projects.flatMap((project) => SKILL_FOLDERS.map((name) => `${project}/${name}`))) {
    for (const name of await checkpoint.folders(parent)) yield `${parent}/${name}`;
  }
}

async function entryFor(file: StoredFile): Promise<string> {
  // The YAML parser is loaded on first use, since a Worker has one second to start.
  const { parseSkillFile, SkillFileError } = await import("./skill-file.ts");
  const start = await startOf(file, LIMITS.frontMatterBytes);
  const path = oneLine(file.path, LIMITS.pathChars);
  try {
    const { name, description } = parseSkillFile(path, start);
    return `- ${oneLine(name, LIMITS.skillNameChars)} (${path}): ${oneLine(description, LIMITS.skillDescriptionChars)}`;
  } catch (error) {
    // YAML that is nested deeply enough overflows the parser's stack.
    const problem = error instanceof SkillFileError ? error.message : `${path}: cannot be parsed`;
    return `- A skill with faulty front matter. ${oneLine(problem, LIMITS.skillDescriptionChars)}`;
  }
}

/** The note that lists the skills in `mounted` and in the projects, or null if there is none. */
export async function skillsNote(
  checkpoint: Checkpoint,
  mounted: string[],
  projects: string[],
): Promise<string | null> {
  const found: string[] = [];
  for await (const folder of workspaceFolders(checkpoint, projects)) {
    if (found.push(folder) > LIMITS.workspaceSkills) break;
  }
  // By content, since a repository often has the same skill in both of its folders.
  const entries = new Map<string, string>();
  for (const folder of [...mounted, ...found.slice(0, LIMITS.workspaceSkills)]) {
    const file = await checkpoint.file(`${folder}/SKILL.md`);
    if (file && !entries.has(file.sha256)) entries.set(file.sha256, await entryFor(file));
  }
  const more = found
    .slice(LIMITS.workspaceSkills)
    .map((next) => `More are not listed, from ${oneLine(next, LIMITS.pathChars)} on.`);
  return entries.size > 0 ? [INTRODUCTION, "", ...entries.values(), ...more].join("\n") : null;
}
