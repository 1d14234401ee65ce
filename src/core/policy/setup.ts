// What a sandbox must run before any call.

import { LIMITS } from "../../limits.ts";
import { managersUsed } from "../../protocol/packages.ts";
import { repositoriesIn, type RepositoryResource } from "../../protocol/repositories.ts";
import type { RecordOf, SessionConfig } from "../log/records.ts";
import type { SessionState } from "../log/state.ts";
import { cloneFailure, cloneScript } from "./clone-script.ts";
import { packageScript } from "./package-scripts.ts";
import { passingProblem } from "./retry.ts";

export interface SetupTask {
  /** A sandbox tries each key once, unless its failure ends the turn. */
  key: string;
  script: string;
  /** Its work is among the files, so it is needed only until the workspace has this mark. */
  mount?: { key: string; version: string };
  /** What is logged if the script fails with this output. */
  failure(output: string): RecordOf<"step.failed" | "problem.reported">;
}

function problem(what: string, output: string): string {
  const end = output.trim().slice(-LIMITS.setupErrorChars).toWellFormed();
  return `${what} The end of the output:\n${end}`;
}

export function cloneMark({ id }: RepositoryResource): string {
  return `repository:${id}`;
}

function cloneTask(repository: RepositoryResource): SetupTask {
  const { url, mount_path, updated_at } = repository;
  return {
    // So a new token gives it another try.
    key: `${cloneMark(repository)} ${updated_at}`,
    script: cloneScript(repository),
    mount: { key: cloneMark(repository), version: mount_path },
    failure: (output) => ({
      type: "step.failed",
      kind: cloneFailure(output),
      message: problem(`${url} could not be cloned to ${mount_path}.`, output),
      retryAt: null,
      repositoryUrl: url,
    }),
  };
}

/** If it fails the session goes on, and the next sandbox tries again. */
function environmentTask(key: string, script: string, failed: string): SetupTask {
  return { key, script, failure: (output) => passingProblem("unknown_error", problem(failed, output)) };
}

/** In the order in which they run: `belay.setup` may need all the others. */
function setupTasks({ environment: { packages, settings }, resources }: SessionConfig): SetupTask[] {
  const installs = managersUsed(packages).map((manager) => {
    const failed = `The environment's ${manager} packages could not be installed.`;
    return environmentTask(manager, packageScript(manager, packages[manager]), failed);
  });
  const own = settings.setup
    ? [environmentTask("setup", `set -e; ${settings.setup}`, "The environment's belay.setup failed.")]
    : [];
  return [...repositoriesIn(resources).map(cloneTask), ...installs, ...own];
}

/** Whether this sandbox has begun to install packages or run `belay.setup`, and has not finished. */
export function isSettingUpEnvironment({ config, sandbox }: SessionState): boolean {
  if (sandbox.used) return false;
  const keys = setupTasks(config).flatMap(({ key, mount }) => (mount ? [] : key));
  const isDone = (key: string): boolean => sandbox.setUp.includes(key);
  return keys.some((key) => isDone(key) || key === sandbox.settingUp?.key) && !keys.every(isDone);
}

export function pendingSetup({ config, sandbox, workspace }: SessionState): SetupTask[] {
  return setupTasks(config).filter(
    ({ key, mount }) => !sandbox.setUp.includes(key) && !(mount && mount.key in workspace.mounts),
  );
}
