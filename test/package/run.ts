// `npm run test:package`: Belay installed outside the checkout, as a team would install it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempDisposableSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import Anthropic from "@anthropic-ai/sdk";
import { ROOT } from "../../bin/root.js";
import { localSandboxProblem } from "../../cli/local-sandbox/index.ts";
import { available } from "../support/programs.ts";
import { startProvider } from "../support/providers/index.ts";
import { teamFolder } from "./team.ts";

const SANDBOX = available("bubblewrap", await localSandboxProblem()) ? "local" : "isolate";
using scratch = mkdtempDisposableSync(path.join(tmpdir(), "belay-package-"));
const inRoot = (command: string, ...args: string[]) => execFileSync(command, args, { cwd: ROOT, encoding: "utf8" });

function tarball(): string {
  const name = inRoot("npm", "pack", "--silent", `--pack-destination=${scratch.path}`).trim();
  return path.join(scratch.path, name);
}

/** A repository of the files as they are now, committed or not. */
function gitUrl(): string {
  const repository = path.join(scratch.path, "belay.git");
  const options = [`--git-dir=${repository}`, "--work-tree=.", "-c", "user.name=t", "-c", "user.email=t@test.invalid"];
  inRoot("git", "init", "--quiet", "--bare", repository);
  inRoot("git", ...options, "add", "--all");
  inRoot("git", ...options, "commit", "--quiet", "--no-gpg-sign", "--message=Test");
  return `git+file://${repository}`;
}

async function assertMainJob(team, folder: string) {
  const model = await startProvider("anthropic");
  await using _ = { [Symbol.asyncDispose]: () => model.close() };
  const variables = Object.entries({ ...model.settings, WAREHOUSE: "Leeds" });
  writeFileSync(path.join(folder, ".dev.vars"), variables.map((pair) => pair.join("=")).join("\n"));
  await using dev = await team.dev(SANDBOX);
  assert.match(await team.run(team.belay, "run", "--model=demo", "$ echo $((6 * 7)) > a; sed 's/^/is /' a"), /is 42/);
  assert.match(await (await fetch(`${dev.url}/console/main.js`)).text(), /sign-in/);

  const apiKey = readFileSync(path.join(folder, ".belay/api-key"), "utf8").trim();
  const { beta } = new Anthropic({ baseURL: dev.url, apiKey });
  const agentWith = (tool: string) => beta.agents.create({ name: "a", model: model.model, belay: { tools: [tool] } });
  await assert.rejects(agentWith("stok"), /400.*belay\.tools: this server has no tool named stok\. It has stock/);
  model.script = [{ calls: [{ name: "stock", input: { item: "rope" } }] }, { text: "Four." }];
  const [agent, environment] = [await agentWith("stock"), await beta.environments.create({ name: "a" })];
  const initial_events = [{ type: "user.message", content: [{ type: "text", text: "How much rope?" }] }];
  const session = await beta.sessions.create({ agent: agent.id, environment_id: environment.id, initial_events });
  assert.equal(await team.run("node", "watch.js", dev.url, apiKey, session.id), "4 in Leeds");
}

/** With the changes to Belay's `wrangler.toml` that docs/guides/deploying.md lists. */
async function assertPlainWrangler(team, folder: string) {
  const config = readFileSync(path.join(team.installed, "wrangler.toml"), "utf8")
    .replace("src/worker.ts", "worker.ts")
    .replace(/^\[build\]\n(.+\n)+/m, "")
    .replace(/^(dockerfile|migrations_dir|directory) = "(\.\/)?/gm, '$1 = "node_modules/belay/');
  writeFileSync(path.join(folder, "wrangler.toml"), config);
  await team.run("npx", "--no", "--", "wrangler", "deploy", "--dry-run", "--containers-rollout=none", "--outdir=out");
  assert.match(readFileSync(path.join(folder, "out/worker.js"), "utf8"), /how many of an item/);
}

async function prove(name: string, source: string, node: string, assertUse) {
  const folder = path.join(scratch.path, name);
  const team = teamFolder(folder, node);
  const passed = (what: string) => console.log(`${name}: ${what} (at ${Math.round(process.uptime())} s)`);
  await team.run("npm", "install", "--prefer-offline", "--no-audit", "--no-fund", source);
  passed(`installed under Node ${await team.run("node", "--version")}`);
  for (const file of ["container/Dockerfile", "container/.dockerignore", "container/dist/runner.mjs"]) {
    assert.ok(existsSync(path.join(team.installed, file)), `The package lacks ${file}.`);
  }
  const before = team.snapshot();
  await assertUse(team, folder);
  assert.deepEqual(team.snapshot(), before, "Something was written into the package.");
  passed("passed");
}

// npm ran this script under the machine's own Node, which may be older than this process's.
await prove("git", gitUrl(), process.env.npm_node_execpath ?? process.execPath, async (team, folder) => {
  await assertMainJob(team, folder);
  assert.match(await team.run(team.belay, "deploy", "acme", "--dry-run"), /acme builds/);
});

// npm packs a git URL too, so the two share the checks between them, and their dependencies, which are slow to fetch.
mkdirSync(path.join(scratch.path, "tarball"));
rmSync(path.join(scratch.path, "git/node_modules/belay"), { recursive: true });
renameSync(path.join(scratch.path, "git/node_modules"), path.join(scratch.path, "tarball/node_modules"));
await prove("tarball", tarball(), process.execPath, async (team, folder) => {
  await team.run(path.join(ROOT, "node_modules/.bin/tsc"), "--project", "tsconfig.consumer.json");
  await assertPlainWrangler(team, folder);
});
