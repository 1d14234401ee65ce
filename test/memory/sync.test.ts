import { describe, expect, it } from "vitest";
import { attachStore } from "../../src/features/memory/attach.ts";
import { createStore, deleteStore } from "../../src/features/memory/stores.ts";
import { redactVersion } from "../../src/features/memory/versions.ts";
import { LIMITS } from "../../src/limits.ts";
import { archiveResource } from "../../src/store/resources.ts";
import { bash, calls, say } from "../world/model.ts";
import { runUntil } from "../world/time.ts";
import { message, requestWith } from "../world/world.ts";
import { DIR, errorsOf, FOLDER, folderOf, worldWithStore, write } from "./support.ts";

const DONE = say("done");

it("mounts the store, tells the model of it, and saves what any tool changes", async () => {
  const { store, open, told } = await worldWithStore();
  await store.put("/old/ü", "known");
  const session = await open(
    [bash(`cat ${DIR}/old/ü`), write("a/b.md", "one"), bash(`append ${DIR}/a/b.md two; remove ${DIR}/old`)],
    { instructions: "Be brief." },
  );
  await session.turn();
  expect((await session.results())[0]).toContain("known");
  expect(told()).toMatch(/\/mnt\/memory\/notes is the read-write store.*What we know\..*Be brief\./);
  expect(store.history()).toEqual(["/old/ü known", "/a/b.md one", "/old/ü null", "/a/b.md onetwo\n"]);
  expect(await store.authors()).toEqual([undefined, session.id, session.id, session.id]);
  expect(await errorsOf(session)).toEqual([]);
});

it("gives stores with like names a folder each", async () => {
  const { world } = await worldWithStore();
  const attached = [];
  for (const name of ["A b", "a_B!", "a-b-2", "記憶"]) {
    const { id } = await createStore(world.store, { name }, requestWith());
    attached.push(await attachStore(world.store, { memory_store_id: id }, attached, "resources[0]"));
  }
  expect(attached.map(({ mount_path }) => mount_path.split("/")[3])).toEqual(["a-b", "a-b-2", "a-b-2-2", "memory"]);
});

it("brings changes from elsewhere into a running sandbox, and does not send them back", async () => {
  const { store, open } = await worldWithStore();
  await store.put("/gone", "0");
  await store.put("/kept", "0");
  const session = await open([write("own", "1"), DONE, bash(`append f x; cat ${DIR}/kept; cat ${DIR}/gone/new`)]);
  await session.turn();
  await store.remove("/gone");
  await store.put("/gone/new", "2");
  await store.put("/kept", "1");
  await session.turn();
  expect((await session.results())[1]).toMatch(/^12\s*$/);
  expect(await folderOf(session)).toEqual({ "/gone/new": "2", "/kept": "1", "/own": "1" });
  expect((await store.authors()).filter(Boolean)).toHaveLength(1);
});

it("costs one query a turn while memory is left alone, and never repeats its note", async () => {
  const { world, open, told } = await worldWithStore();
  const session = await open([bash("append f 1"), DONE, bash("append f 2"), bash("append f 3")]);
  await session.turn();
  let queries = 0;
  world.at = (place) => void (queries += Number(place === "before d1.batch"));
  await session.turn();
  expect([queries, told().match(/You have memory stores/g).length]).toEqual([1, 1]);
  expect([...session.host.parts.log.read({ from: 1, types: ["memory.changed"] })]).toEqual([]);
});

describe("a memory that changed elsewhere during the turn", () => {
  async function race(step) {
    const rig = await worldWithStore();
    await rig.store.put("/a", "base");
    const session = await rig.open([bash("report now; sleep 100"), step]);
    rig.world.onReport = () => rig.store.put("/a", "theirs");
    await session.turn();
    return { ...rig, session };
  }

  it("keeps both texts, and the later one is current", async () => {
    const { store, session, told } = await race(write("a", "ours"));
    expect(store.history()).toEqual(["/a base", "/a theirs", "/a ours"]);
    expect(await errorsOf(session)).toEqual([expect.stringMatching(/notes\/a" was saved over .* as memver_/)]);
    expect(told()).toContain("was saved over a change made elsewhere");
  });

  it("is not deleted", async () => {
    const { store, session } = await race(bash(`remove ${DIR}/a`));
    expect(await errorsOf(session)).toEqual([expect.stringContaining("was not deleted")]);
    await session.turn();
    expect([store.contents(), await folderOf(session)]).toEqual([{ "/a": "theirs" }, { "/a": "theirs" }]);
  });

  it("is not undone by the session's stale copy", async () => {
    const { store } = await race(write("b", "ours"));
    expect(store.contents()).toEqual({ "/a": "theirs", "/b": "ours" });
  });
});

it("does not mount over what a background process has just written", async () => {
  const { world, store, open } = await worldWithStore();
  const session = await open([bash(`& sleep 5000; append ${DIR}/a ours; report now; sleep 99000`)]);
  let isWritten = false;
  world.onReport = () => (isWritten = true);
  await session.turn();
  await runUntil(() => isWritten);
  await store.put("/a", "theirs");
  await session.turn();
  expect([store.history(), await folderOf(session)]).toEqual([["/a theirs", "/a ours\n"], { "/a": "ours\n" }]);
});

it("keeps every text of two sessions that write one memory, over many merges of their checkpoints", async () => {
  const { store, open } = await worldWithStore();
  const steps = LIMITS.checkpointLayers + 8;
  const script = ({ messages }) => {
    const step = messages.filter(({ role }) => role === "tool").length;
    return step < steps ? write("a", `${messages[0].content[0].text}${step}`) : DONE;
  };
  const sessions = { x: await open(script), y: await open(script) };
  for (const [name, session] of Object.entries(sessions)) await session.send(message(name));
  for (const session of Object.values(sessions)) await session.idle();
  for (const name of Object.keys(sessions)) {
    const written = Array.from({ length: steps }, (_, step) => `/a ${name}${step}`);
    expect(store.history().filter((version) => version.startsWith(`/a ${name}`))).toEqual(written);
  }
});

it("never writes to a read-only store, and puts its folder right before the model's next step", async () => {
  const { store, open, told } = await worldWithStore();
  await store.put("/a", "true");
  const tamper = `remove ${DIR}/a; append ${DIR}/a false; append ${DIR}/b new`;
  const session = await open([bash(tamper), bash(`cat ${DIR}/a; cat ${DIR}/b`)], { access: "read_only" });
  await session.turn();
  expect((await session.results())[1]).toMatch(/^true\s*$/);
  expect(store.history()).toEqual(["/a true"]);
  expect(await errorsOf(session)).toEqual([expect.stringContaining("is a read-only memory store")]);
  expect(told()).toContain("were not saved, and are undone");
});

describe("a file that the store cannot take", () => {
  it.each([
    ["too large", write("bad", "x".repeat(LIMITS.memoryBytes + 1)), "a memory holds at most 102400"],
    ["binary", bash(`fill ${DIR}/bad 999`), "not UTF-8 text"],
    ["badly named", write("bad\u200B", "x"), "no control or format characters"],
  ])("is reported once, kept, and holds up no other: %s", async (_, step, reason) => {
    const { store, open, told } = await worldWithStore();
    const session = await open([step, write("good", "1")]);
    await session.turn();
    expect(told()).toContain(reason);
    await session.turn();
    expect(await errorsOf(session)).toEqual([expect.stringContaining(reason)]);
    expect(store.contents()).toEqual({ "/good": "1" });
    expect(Object.keys(await folderOf(session))).toEqual([expect.stringMatching(/^\/bad/), "/good"]);
  });

  it("is reported if it is a link, and the memory that it hides stays", async () => {
    const { world, store, open } = await worldWithStore();
    await store.put("/a", "1");
    const session = await open([bash(`remove ${DIR}/a; report now`)]);
    world.onReport = (host) => host.sandbox.box.disk.symlink("/workspace/f", `${FOLDER}/a`);
    await session.turn();
    await session.turn();
    expect(await errorsOf(session)).toEqual([expect.stringContaining("symbolic link")]);
    expect([store.history(), await folderOf(session)]).toEqual([["/a 1"], { "/a": "1" }]);
  });

  it("is saved when it is written again, once a full store has room", async () => {
    const { world, store, open } = await worldWithStore();
    const names = Array.from({ length: LIMITS.storeMemories + 12 }, (_, index) => String(index).padStart(4, "0"));
    const session = await open([
      bash("report now"),
      write("late", "1"),
      bash(`remove ${DIR}/0000; sleep 5`),
      write("late", "1"),
    ]);
    world.onReport = ({ sandbox }) => names.forEach((name) => sandbox.box.disk.writeFile(`${FOLDER}/${name}`, "x"));
    await session.turn();
    expect(await errorsOf(session)).toEqual([
      expect.stringMatching(/^"\/mnt\/memory\/notes\/2000" was not saved.*\n2 more files had a problem\.$/s),
      expect.stringMatching(/late.*is full/),
    ]);
    expect([Object.keys(store.contents()).length, store.contents()["/late"]]).toEqual([LIMITS.storeMemories, "1"]);
  });

  it.each([
    ["archived", (store, id) => archiveResource(store, "memory_store", id, requestWith()), { "/a": "1", "/b": "2" }],
    ["deleted", deleteStore, { "/b": "2" }],
  ])("is any file, once the store is %s", async (state, end, folder) => {
    const { world, store, open, told } = await worldWithStore();
    await store.put("/a", "1");
    const session = await open([bash("report now; sleep 100"), write("b", "2")]);
    world.onReport = () => end(world.store, store.id);
    await session.turn();
    await session.turn();
    expect(await errorsOf(session)).toEqual([expect.stringContaining(`store has been ${state}`)]);
    expect(told()).toContain(`This store has been ${state}`);
    expect([store.contents()["/b"], await folderOf(session)]).toEqual([undefined, folder]);
  });
});

it("keeps the session's secrets out of the store", async () => {
  const { world, store, open } = await worldWithStore();
  const secret = "sk-0123456789abcdef0123";
  world.settings = { OPENAI_API_KEY: secret };
  const session = await open([bash("report now")]);
  world.onReport = ({ sandbox: { box } }) => {
    box.disk.writeFile(`${FOLDER}/a`, `key ${secret}`);
    box.disk.writeFile(`${FOLDER}/${secret}`, "x");
  };
  await session.turn();
  expect(store.history()).toEqual([`/a key ${"*".repeat(secret.length)}`]);
  expect(await errorsOf(session)).toEqual([expect.stringMatching(/\*{23}.*must not hold a secret/)]);
});

it.each(["rewind", "fork"])("after a %s, neither reverts the store nor brings back a redacted text", async (travel) => {
  const { world, store, open } = await worldWithStore();
  const leak = await store.put("/a", "leaked");
  const read = calls(["read", { file_path: `${FOLDER}/a` }]);
  const original = await open([
    write("b", "1"),
    DONE,
    write("a", "clean"),
    write("c", "2"),
    DONE,
    read,
    write("d", "3"),
  ]);
  const { id: point } = await original.turn();
  await original.turn();
  await redactVersion(world.store, { storeId: store.id, id: leak.memory_version_id }, requestWith());

  if (travel === "rewind") await original.rewind(point);
  const session = travel === "fork" ? await original.fork(point) : original;
  await session.turn();
  expect((await session.results()).at(-2)).toContain("clean");
  expect(store.history()).toEqual(["null null", "/b 1", "/a clean", "/c 2", "/d 3"]);
  expect((await store.authors()).at(-1)).toBe(session.id);
  expect(await folderOf(session)).toEqual(store.contents());
});

it("is shared by subagents, which hear of it, and whose writes are saved across a kill before the turn ends", async () => {
  const { world, store, open } = await worldWithStore();
  const tasks = calls(["delegate", { message: "a" }], ["delegate", { message: "b" }]);
  const script = ({ cacheKey, messages }) => {
    if (messages.some(({ role }) => role === "assistant")) return say("done");
    return cacheKey.endsWith("-0") ? tasks : write(`${messages[0].content[0].text}.md`, "learned");
  };
  const session = await open(script, {}, { roster: [{ name: "worker" }] });
  world.once("after runner.pack", (host) => host.kill());
  await session.turn();
  expect(store.contents()).toEqual({ "/a.md": "learned", "/b.md": "learned" });
  for (const { messages } of world.model.requests) expect(JSON.stringify(messages)).toContain("What we know.");
});
