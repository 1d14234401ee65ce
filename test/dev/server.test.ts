import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { projectPath } from "../../cli/dev/project.ts";
import { startServer } from "../../cli/dev/server.ts";
import { cached, remake } from "../../cli/disk/cache.ts";
import { PATIENCE, serveFixture, tempHome } from "./home.ts";

const entry = { main: path.join(import.meta.dirname, "fixtures/worker.ts"), alias: {} };

async function start(state: string, port = 0) {
  const server = await startServer({ port, state, tier: "isolate", settings: { GEMINI_API_KEY: "k" }, entry });
  onTestFinished(() => server.close());
  return { ...server, get: async (route: string) => (await fetch(server.url + route)).json() };
}

async function listen(handler?) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

test("the Worker gets its bindings but not AI, text for SQL, and imports that stay lazy", async () => {
  const server = await start(tempHome());
  expect(server.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect(await server.get("/bindings")).toEqual([
    "BUCKET",
    "CAPACITY",
    "CONSOLE",
    "DB",
    "DEPLOYMENTS",
    "FLEETS",
    "GEMINI_API_KEY",
    "PUBLIC_INTERNET",
    "RATE_LIMITERS",
    "SESSIONS",
  ]);
  expect(await server.get("/sql")).toBe("SELECT 'hello';");
  expect(await server.get("/lazy")).toEqual([false, true]);
});

test("the cron trigger fires once at the start", async () => {
  const server = await start(tempHome());
  await expect.poll(() => server.get("/hourly"), PATIENCE).toBe(1);
});

test("migrations are recorded in wrangler's table, and never applied twice", async () => {
  const state = tempHome();
  await (await start(state)).close();
  rmSync(path.join(state, "v3/d1/belay-migrated.json"));
  const scripts = readdirSync(projectPath("migrations/d1")).filter((name) => name.endsWith(".sql"));
  expect(await (await start(state)).get("/migrations")).toEqual(scripts.toSorted());
});

test("a busy port and a busy state folder are refused, and the refusal holds nothing", async () => {
  const state = tempHome();
  const port = await listen();
  await expect(start(state, port)).rejects.toThrow(`Port ${port} on 127.0.0.1 is in use`);
  const first = await start(state);
  await expect(start(state)).rejects.toThrow(`Another Belay server is using the state folder ${state}`);
  expect(await first.get("/sql")).toBe("SELECT 'hello';");
});

test("a folder with the user's files in it is not hidden from git", async () => {
  const state = tempHome();
  writeFileSync(path.join(state, "notes.txt"), "mine");
  await start(state);
  expect(existsSync(path.join(state, ".gitignore"))).toBe(false);
});

test("an alarm fires with no request, after a SIGKILL and a rename of the state folder", async () => {
  const home = tempHome();
  let rings = 0;
  const port = await listen((_, response) => response.end(String(++rings)));
  const first = await serveFixture(home, "before", "isolate");
  await first.get(`/ring?url=http://127.0.0.1:${port}`);
  await expect.poll(() => rings, PATIENCE).toBeGreaterThan(0);
  await first.kill();

  renameSync(path.join(home, "before"), path.join(home, "after"));
  await serveFixture(home, "after", "isolate");
  const ringsAtStart = rings;
  await expect.poll(() => rings, PATIENCE).toBeGreaterThan(ringsAtStart);
});

test("no server starts with a setting that would fail its requests, and each such setting is named", async () => {
  const settings = { BELAY_MODELS: "{", BELAY_MAX_SANDBOXES: "many" };
  const starting = startServer({ port: 0, state: tempHome(), tier: "isolate", settings });
  await expect(starting).rejects.toThrow(/BELAY_MAX_SANDBOXES.*\nBELAY_MODELS/);
});

test("what a start made is used again, until an input changes or the copy is damaged", async () => {
  const [folder, input] = [tempHome(), path.join(tempHome(), "input")];
  const write = async (text: string) => {
    writeFileSync(input, text);
    // File times are coarse.
    await vi.waitUntil(() => Date.now() > statSync(input).ctimeMs + 20, PATIENCE);
  };
  let made = 0;
  const get = (meanwhile = async () => {}) =>
    cached(
      "a",
      async () => {
        const value = `${readFileSync(input, "utf8")} ${++made}`;
        await meanwhile();
        return { value, inputs: [input] };
      },
      folder,
    );
  await write("one");
  expect([await get(), await get()]).toEqual(["one 1", "one 1"]);
  await write("two");
  expect([await get(() => write("six")), await get(), await get()]).toEqual(["two 2", "six 3", "six 3"]);
  writeFileSync(path.join(folder, readdirSync(folder)[0]), "{");
  expect(await get()).toBe("six 4");
  await remake("a", async () => ({ value: "anew", inputs: [input] }), folder);
  expect(await get()).toBe("anew");
});
