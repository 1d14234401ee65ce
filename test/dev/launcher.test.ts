import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { userFolder } from "../../bin/launch.js";
import { isNewEnough } from "../../bin/node.js";
import { satisfies } from "../../bin/packages.js";
import { ROOT } from "../../bin/root.js";
import { PATIENCE, tempHome } from "./home.ts";

test.each([
  ["v20.20.2", false],
  ["v24.3.0", false],
  ["v24.16.0\n", true],
  ["v100.0.0", true],
  ["", false],
])("Node %j is new enough: %s", (version, expected) => {
  expect(isNewEnough(version)).toBe(expected);
});

test.each([
  ["all but another platform's", { a: { version: "1", integrity: "x" } }, true],
  ["one missing", {}, false],
  ["another version", { a: { version: "2", integrity: "x" } }, false],
  ["other contents", { a: { version: "1", integrity: "y" } }, false],
])("whether packages count as installed, with %s", (_, installed, expected) => {
  const wanted = { "": {}, a: { version: "1", integrity: "x" }, b: { version: "1", optional: true } };
  expect(satisfies(wanted, installed)).toBe(expected);
});

test("INIT_CWD counts only for this project's own scripts", () => {
  const npm = { INIT_CWD: "/typed/here", npm_package_json: path.join(ROOT, "package.json") };
  expect(userFolder(npm, ROOT)).toBe("/typed/here");
  expect(userFolder(npm, "/moved/on")).toBe("/moved/on");
  expect(userFolder({ ...npm, npm_package_json: "/other/package.json" }, ROOT)).toBe(ROOT);
  expect(userFolder({}, ROOT)).toBe(ROOT);
});

const LAST_ARGUMENT = "for folder; do :; done";
const fakeNode = (binary: string) =>
  `${LAST_ARGUMENT}; mkdir -p "$folder/${path.dirname(binary)}"; ln -s "${process.execPath}" "$folder/${binary}"`;
const NPM_CI = "mkdir -p node_modules; cp package-lock.json node_modules/.package-lock.json";

/** A clone with only the launcher in it, on a machine whose installers are the given scripts. */
function clone(installers: Record<string, string>, nodeVersion = process.version) {
  const home = tempHome();
  cpSync(path.join(ROOT, "bin"), path.join(home, "bin"), { recursive: true });
  const write = (name: string, text: string) => writeFileSync(path.join(home, name), text, { mode: 0o755 });
  write("package.json", '{"type": "module"}');
  write("package-lock.json", JSON.stringify({ packages: { "node_modules/a": { version: "1" } } }));
  write("calls", "");
  mkdirSync(path.join(home, "path"));
  // The launcher puts Node's own folder on PATH, and the real one holds the real npm.
  symlinkSync(process.execPath, path.join(home, "path/node"));
  const pretence = { version: { value: nodeVersion }, execPath: { value: path.join(home, "path/node") } };
  write("version.cjs", `Object.defineProperties(process, ${JSON.stringify(pretence)})`);
  for (const [name, script] of Object.entries(installers)) {
    const preamble = `PATH=/usr/bin:/bin; [ "$1" = --version ] && exit; echo "${name} $1" | tee -a "${home}/calls"`;
    write(`path/${name}`, `#!/bin/sh\n${preamble}\n${script}`);
  }
  const options = { cwd: home, env: { PATH: path.join(home, "path"), XDG_CACHE_HOME: home } };
  const argv = (script: string) => ["--require=./version.cjs", "bin/with-node.js", "node", "-e", script];
  return {
    home,
    calls: () => readFileSync(path.join(home, "calls"), "utf8").split("\n").filter(Boolean),
    run: (script = "console.log('ran')") => promisify(execFile)(process.execPath, argv(script), options),
    spawn: (script = "") => spawn(process.execPath, argv(script), options),
  };
}

describe("set-up", () => {
  const npm = `if [ "$1" = ci ]; then ${NPM_CI}; else ${fakeNode("node_modules/node/bin/node")}; fi`;

  test.each([
    ["conda-forge", { npm, micromamba: fakeNode("bin/node") }, ["micromamba create"]],
    ["npm", { npm }, ["npm install"]],
    ["npm", { npm, micromamba: "exit 1" }, ["micromamba create", "npm install"]],
  ])("an old Node gets a new one from %s, once for runs that start together (%#)", async (source, machine, calls) => {
    const project = clone(machine, "v20.0.0");
    const runs = await Promise.all([project.run(), project.run(), project.run()]);
    expect(runs.map(({ stdout }) => stdout)).toEqual(["ran\n", "ran\n", "ran\n"]);
    expect(runs.map(({ stderr }) => stderr).join("")).toContain(`Getting Node 24 from ${source}`);
    expect(await project.run()).toEqual({ stdout: "ran\n", stderr: "" });
    expect(project.calls()).toEqual([...calls, "npm ci"]);
  });

  test("an install that was killed is done again", async () => {
    const micromamba = `${fakeNode("bin/node")}; [ -e tried ] || { touch tried "$folder/../../../half"; exec sleep 600; }`;
    const project = clone({ npm, micromamba }, "v20.0.0");
    const first = project.spawn();
    await expect.poll(() => existsSync(path.join(project.home, "half")), PATIENCE).toBe(true);
    first.kill("SIGKILL");
    await once(first, "close");
    expect((await project.run()).stdout).toBe("ran\n");
    expect(project.calls()).toEqual(["micromamba create", "micromamba create", "npm ci"]);
  });

  test("a failed install runs nothing", async () => {
    const failure = { code: 1, stdout: "", stderr: expect.stringContaining("npm ci failed") };
    await expect(clone({ npm: "exit 1" }).run()).rejects.toMatchObject(failure);
  });

  test("a linked node_modules is never emptied", async () => {
    const project = clone({ npm });
    symlinkSync(tempHome(), path.join(project.home, "node_modules"));
    await expect(project.run()).rejects.toThrow("It is a link");
    expect(project.calls()).toEqual([]);
  });
});

describe("the command", () => {
  test("gives the launcher its exit code", async () => {
    await expect(clone({ npm: NPM_CI }).run("process.exit(7)")).rejects.toMatchObject({ code: 7 });
  });

  test.each([
    ["SIGINT", "process.on('SIGINT', () => process.exit(9));", [9, null]],
    ["SIGTERM", "", [null, "SIGTERM"]],
  ])("gets %s, and the launcher ends as it does", async (signal, handler, ending) => {
    const launcher = clone({ npm: NPM_CI }).spawn(`${handler} console.log("up"); setInterval(() => {}, 1000)`);
    await once(launcher.stdout, "data");
    launcher.kill(signal);
    expect(await once(launcher, "exit")).toEqual(ending);
  });
});
