// The work that a stored state is killed in the middle of. `states.test.ts` finishes it, for old states too, so add to
// the facts and change none.
import { setTimeout as sleep } from "node:timers/promises";
import { toFile } from "@anthropic-ai/sdk";
import { LIMITS } from "../../src/limits.ts";
import { SITE } from "./outside.ts";

const TOOLS = [{ type: "agent_toolset_20260401" }];
const SKILL = "---\nname: counting\ndescription: How to count.\n---\nCount in ones.\n";
const MINUTE = 60_000;

const message = (text: string) => ({ type: "user.message", content: [{ type: "text", text }] });

async function until(condition) {
  for (const deadline = Date.now() + MINUTE; !(await condition()); await sleep(50)) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${condition}`);
  }
}

async function stock(client) {
  const { beta } = client;
  const secret = "dummy-secret-0123456789";
  const vault = await beta.vaults.create({ display_name: "Site" });
  const networking = { type: "limited", allowed_hosts: [SITE] };
  const credential = { secret_name: "TOKEN", secret_value: secret, networking, injection_location: { header: true } };
  await beta.vaults.credentials.create(vault.id, { auth: { type: "environment_variable", ...credential } });
  const store = await beta.memoryStores.create({ name: "Notes" });
  await beta.memoryStores.memories.create(store.id, { path: "/log.md", content: "before\n" });
  const skill = await beta.skills.create({ files: [await toFile(Buffer.from(SKILL), "counting/SKILL.md")] });
  const file = await beta.files.upload({ file: await toFile(Buffer.from("uploaded\n"), "input.txt") });
  const key = await client.post("/v1/belay/keys", { body: { name: "reviewer", scopes: ["approve"] } });
  const environment = await beta.environments.create({ name: "site", config: { type: "cloud", networking } });
  const ids = { vault: vault.id, store: store.id, skill: skill.id, file: file.id, environment: environment.id };
  return { ...ids, secret, key: key.secret };
}

/** Returns the facts that a later build is checked against. */
export async function beginWork({ client }, outside) {
  const { beta } = client;
  const stocked = await stock(client);
  const environment_id = stocked.environment;
  const memory = { type: "memory_store", memory_store_id: stocked.store };

  const define = async (name: string, more = {}) =>
    (await beta.agents.create({ name, model: outside.model.model, tools: TOOLS, ...more })).id;
  const worker = await define("worker");
  const lead = await define("lead", {
    skills: [{ type: "custom", skill_id: stocked.skill }],
    multiagent: { type: "coordinator", agents: [worker] },
    belay: { rules: [{ action: "ask", command: "rm" }] },
  });

  const open = async (more = {}) => (await beta.sessions.create({ agent: lead, environment_id, ...more })).id;
  const send = (id: string, text: string) => beta.sessions.events.send(id, { events: [message(text)] });
  const eventsOf = (id: string) => Array.fromAsync(beta.sessions.events.list(id, { include: "belay" }));
  const turn = async (id: string, text: string) => {
    await send(id, text);
    await until(async () => (await beta.sessions.retrieve(id)).status === "idle");
  };

  // Long enough for a snapshot and a compaction. It dies in a subagent's model call, with a message queued.
  const resources = [memory, { type: "file", file_id: stocked.file, mount_path: "/workspace/input.txt" }];
  const long = await open({ vault_ids: [stocked.vault], resources });
  await turn(long, "$ mkdir sub; cd sub; export CARRIED=yes; seq 20000 > big");
  const turns = Math.ceil(LIMITS.snapshotRecords / 10);
  for (let number = 1; number <= turns; number++) await turn(long, `$ echo ${number} >> count`);
  outside.overflowsOnce = true;
  await turn(long, "$ echo compacted");
  await send(long, "@ $ echo worked >> /workspace/delegated; echo HOLD");
  await until(() => outside.said.some((text) => text.includes("HOLD")));
  await send(long, `$ curl -s -H "authorization: Bearer $TOKEN" https://${SITE}/whoami; echo " $PWD $CARRIED"`);

  const paying = await open();
  await turn(paying, "$ echo saved > f");
  await send(paying, `$ echo unsaved >> f; curl -s -d 1 https://${SITE}/pay`);
  await until(() => outside.hitsAt("/pay").length > 0);

  const hook = { url: `https://${SITE}/hook`, events: ["session.requires_action"] };
  const webhook = await client.post("/v1/belay/webhooks", { body: hook });
  const asking = await open();
  await turn(asking, "$ echo a > kept; echo b > doomed");
  await turn(asking, "$ rm doomed; ls");
  await until(() => outside.hitsAt("/hook").length > 0);

  const sessions = { long, paying, asking };
  const seen = Object.fromEntries(
    await Promise.all(Object.values(sessions).map(async (id) => [id, await eventsOf(id)])),
  );

  const slot = new Date(Math.ceil((Date.now() + 10_000) / MINUTE) * MINUTE);
  const deployment = await beta.deployments.create({
    name: "daily",
    agent: worker,
    environment_id,
    resources: [memory],
    initial_events: [message("$ echo scheduled >> /mnt/memory/notes/log.md")],
    schedule: { type: "cron", expression: `${slot.getUTCMinutes()} ${slot.getUTCHours()} * * *`, timezone: "UTC" },
  });

  return {
    ...stocked,
    sessions,
    seen,
    turns,
    webhook: { secret: webhook.secret, eventId: outside.hitsAt("/hook")[0].headers["webhook-id"] },
    deployment: deployment.id,
    slot: slot.toISOString(),
  };
}
