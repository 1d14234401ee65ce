import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { findLocalServer } from "../../cli/dev/discovery.ts";
import { LIMITS } from "../../src/limits.ts";
import { writeMigratedState } from "../support/migrated-state.ts";
import { family } from "../support/server.ts";
import { dev, PATIENCE, tempHome } from "./home.ts";

const ISOLATE = ["--port", "0", "--sandbox", "isolate"];

const mode = (...parts: string[]) => statSync(path.join(...parts)).mode & 0o777;
const scratchFolders = (home: string) => readdirSync(home).filter((name) => /^(belay-dev|miniflare)-/.test(name));
const answers = (url: string) =>
  fetch(`${url}/health`).then(
    (response) => response.ok,
    () => false,
  );

/** A home in which a start has nothing to migrate. */
async function usedHome() {
  const home = tempHome();
  await writeMigratedState(path.join(home, ".belay"));
  return home;
}

/** Settings that put a shell script in the place of `docker`. */
function fakeDocker(home: string, script: string) {
  mkdirSync(path.join(home, "bin"));
  writeFileSync(path.join(home, "bin/docker"), `#!/bin/sh\n${script}`, { mode: 0o755 });
  return { PATH: `${home}/bin:${process.env.PATH}`, DOCKER_HOST: `unix://${home}/none.sock` };
}

afterEach(() => void vi.unstubAllEnvs());

test("the key is private, unprinted and kept, and clients find only a server that lives", async () => {
  const home = tempHome();
  vi.stubEnv("XDG_STATE_HOME", home);
  expect(await findLocalServer()).toBeUndefined();

  const first = dev(home, ISOLATE);
  const url = await first.listening();
  const apiKey = readFileSync(path.join(home, ".belay/api-key"), "utf8").trim();
  expect(await findLocalServer()).toEqual({ url, apiKey });
  const record = readdirSync(path.join(home, "belay/runs")).find((name) => name.endsWith(".json"));
  expect([mode(home, ".belay/api-key"), mode(home, "belay/runs", record)]).toEqual([0o600, 0o600]);
  expect(readFileSync(path.join(home, ".belay/.gitignore"), "utf8")).toBe("*\n");

  await first.kill();
  expect(first.output).toContain("in .belay/api-key");
  expect(first.output).not.toContain(apiKey);
  expect(await findLocalServer()).toBeUndefined();
  expect(scratchFolders(home)).toHaveLength(1);

  const second = dev(home, ISOLATE);
  const secondUrl = await second.listening();
  expect(await findLocalServer()).toEqual({ url: secondUrl, apiKey });
  second.child.kill("SIGINT");
  expect(await second.exited).toBe(0);
  expect([...scratchFolders(home), ...readdirSync(path.join(home, "belay/runs"))]).toEqual([]);
});

test.each(["bin/belay.js", "cli/main.ts"])("a SIGKILL of %s alone frees the port", async (program) => {
  const server = dev(await usedHome(), ISOLATE, {}, program);
  const url = await server.listening();
  expect(await answers(url)).toBe(true);
  server.child.kill("SIGKILL");
  await server.exited;
  await expect.poll(() => answers(url), PATIENCE).toBe(false);
});

test("a dead workerd is started again, but not for ever", async () => {
  const server = dev(await usedHome(), ISOLATE);
  const url = await server.listening();
  for (let crashes = 0; crashes < LIMITS.runtimeCrashes; crashes++) {
    await expect.poll(() => answers(url), PATIENCE).toBe(true);
    const { pid } = family(server.child.pid).find(({ command }) => command.endsWith("workerd"));
    process.kill(pid, "SIGKILL");
    await expect.poll(() => family(pid), PATIENCE).toEqual([]);
  }
  expect(await server.exited).toBe(1);
  expect(server.output).toMatch(/belay dev: The Workers runtime (crashed 5 times in a row|failed to restart)/);
});

test("a Docker client with no engine is not taken for one", async () => {
  const home = tempHome();
  const server = dev(home, ["--sandbox", "docker"], fakeDocker(home, "echo Cannot connect >&2; exit 1"));
  expect(await server.exited).toBe(1);
  expect(server.output).toBe(
    "belay dev: --sandbox docker does not work here: no Docker engine answers: Cannot connect\n",
  );
  expect(existsSync(path.join(home, ".belay"))).toBe(false);
});

test("an image that cannot be built means a weaker tier, and the reason is given", async () => {
  const home = await usedHome();
  const server = dev(home, ["--port", "0"], fakeDocker(home, '[ "$1" = version ] || { echo no space >&2; exit 1; }'));
  await server.listening();
  await expect.poll(() => server.output, PATIENCE).toContain("the sandbox image could not be built: no space");
  expect(server.output).toMatch(/Sandbox +(local|isolate)/);
});

test.each([
  ["--port", "70000"],
  ["--sandbox", "vm"],
])("%s %s is refused by name", async (...args) => {
  const server = dev(tempHome(), args);
  expect(await server.exited).toBe(1);
  expect(server.output).toContain(`option '${args[0]}`);
});
