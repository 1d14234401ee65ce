// `--agent` and `--environment` take a file of an applied folder as well as an id.
import { existsSync } from "node:fs";
import path from "node:path";
import { showPath } from "../../src/client/text.ts";
import { canonical, rootOf, stemOf } from "../apply/discover.ts";
import { shown } from "../apply/document.ts";
import type { Kind } from "../apply/kinds.ts";
import { type LockEntry, readLock } from "../apply/lock.ts";
import { predictSteps } from "../apply/plan.ts";
import { survey } from "../apply/survey.ts";
import type { Context } from "./context.ts";

interface Choices {
  agent?: string;
  environment?: string;
}

/** `given` is a file, a folder with one such file, or the bare name of one in the current project. */
function fileNamed(kind: Kind, given: string): { root: string; file: string } {
  const root = rootOf(existsSync(given) ? given : ".");
  const applied = readLock(root).servers.flatMap(({ resources }) => resources.filter((each) => each.kind === kind));
  const files = [...new Set(applied.map((each) => path.join(root, each.path)))].filter(existsSync);
  const top = existsSync(given) ? canonical(given) : undefined;
  const byName = files.filter((file) => stemOf(file) === given);
  const found =
    byName.length > 0 ? byName : files.filter((file) => top && `${file}${path.sep}`.startsWith(top + path.sep));
  const [file] = found;
  if (file && found.length === 1) return { root, file };
  if (file) throw new Error(`--${kind}: choose one of ${found.map(shown).join(", ")}.`);
  throw new Error(`--${kind}: ${showPath(given)} is neither an id nor an ${kind} that \`belay apply\` has applied.`);
}

/** Its id on this server, and the environments beside it, or else those of its whole project. */
async function lookUp({ api, terminal }: Context, kind: Kind, given: string): Promise<[string, LockEntry[]]> {
  if (/^(agent|env)_\w+$/.test(given) && !existsSync(given)) return [given, []];
  const { root, file } = fileNamed(kind, given);
  const { matches, state } = await survey(api, root, [file], { warn: () => {} });
  const remote = matches.at(-1)?.remote;
  if (!remote) throw new Error(`${shown(file)} is not on ${api.sdk.baseURL}. Run \`belay apply\` first.`);
  if (predictSteps(matches).some(([, { action }]) => action !== "unchanged")) {
    terminal.note(`${shown(file)} differs from the server's ${kind}, which is used. See \`belay apply\`.`, "yellow");
  }
  const environments = state.resources.filter(
    (entry) => entry.kind === "environment" && entry.id !== undefined && existsSync(path.join(root, entry.path)),
  );
  const beside = environments.filter((entry) => path.dirname(path.join(root, entry.path)) === path.dirname(file));
  return [remote.id, beside.length > 0 ? beside : environments];
}

export async function resolveId(context: Context, kind: Kind, given: string | undefined): Promise<string | undefined> {
  return given === undefined ? undefined : (await lookUp(context, kind, given))[0];
}

/** What a fork or an import goes on with, in place of the original's. */
export type Replacements = Choices & { model?: string };

export async function replacementsOf(context: Context, { agent, model, environment }: Replacements): Promise<object> {
  return {
    agent: await resolveId(context, "agent", agent),
    model,
    environment_id: await resolveId(context, "environment", environment),
  };
}

/** As ids. An agent's folder also supplies the environment, if it has just one. */
export async function resolveChoices(context: Context, { agent, environment }: Choices): Promise<Choices> {
  const [agentId, environments = []] = agent === undefined ? [] : await lookUp(context, "agent", agent);
  if (environment !== undefined) {
    return { agent: agentId, environment: (await lookUp(context, "environment", environment))[0] };
  }

  const paths = environments.map((entry) => showPath(entry.path)).join(", ");
  if (environments.length > 1) throw new Error(`The agent's folder has ${paths}. Choose one with --environment.`);
  if (environments.length === 1) context.terminal.note(`Using ${paths}.`);
  return { agent: agentId, environment: environments[0]?.id };
}
