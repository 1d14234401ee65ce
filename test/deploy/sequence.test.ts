import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { chooseTenants } from "../../cli/commands/deploy.ts";
import { lockTenant, tenantAt } from "../../cli/deploy/tenant.ts";
import { projectPath } from "../../cli/dev/project.ts";
import { tempHome } from "../dev/home.ts";
import { Account, base, MIGRATIONS, textOf } from "./account.ts";

function folderWith(files: Record<string, string> = {}, project = tempHome()): string {
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(project, "tenants", file)), { recursive: true });
    writeFileSync(path.join(project, "tenants", file), text);
  }
  return project;
}

const SETTINGS = { "acme/settings.env": "ANTHROPIC_API_KEY=sk-ant-$ecret\nBELAY_REQUESTS_PER_MINUTE=60\n" };
const secretsOf = (account: Account, name = "acme") => account.workers.get(`belay-${name}`)?.secrets ?? {};
const keyWrites = (account: Account) => account.written.filter(([name]) => /^BELAY_(API|VAULT)_KEY$/.test(name));

async function deployed(files = SETTINGS) {
  const [account, project] = [new Account(), folderWith(files)];
  const run = await account.deploy(project, ["acme"]);
  expect(run.error).toBeUndefined();
  return { account, project, run };
}

test("a new tenant gets its keys and settings, and git gets none of them", async () => {
  const { account, project, run } = await deployed();
  const secrets = secretsOf(account);
  expect(secrets).toEqual({
    ANTHROPIC_API_KEY: "sk-ant-$ecret",
    BELAY_REQUESTS_PER_MINUTE: "60",
    BELAY_PREVIEW_URL: "https://previews-belay-acme.example.test",
    BELAY_API_KEY: expect.stringMatching(/^belay_\w{48}$/),
    BELAY_VAULT_KEY: expect.stringMatching(/^belay_\w{48}$/),
  });
  expect(run.stdout).toContain(`BELAY_URL=https://belay-acme.example.test\n  BELAY_API_KEY=${secrets.BELAY_API_KEY}\n`);
  expect(run.stdout).not.toContain(secrets.BELAY_VAULT_KEY);
  const exposed =
    JSON.stringify(account.calls.map(({ args }) => args)) + run.stderr + textOf(project, "acme/wrangler.json");
  expect(exposed).not.toMatch(/belay_\w{48}|sk-ant/);
  expect(statSync(path.join(project, "tenants/acme/keys.env")).mode & 0o777).toBe(0o600);

  const git = (...args) => execFileSync("git", args, { cwd: project, encoding: "utf8" });
  git("init", "-q");
  expect(git("ls-files", "--others", "--exclude-standard")).toBe("tenants/.gitignore\ntenants/acme/tenant.json\n");
});

test("a tenant with a domain for previews gets no second Worker", async () => {
  const { account } = await deployed({ "acme/settings.env": "BELAY_PREVIEW_URL=https://*.example.dev" });
  expect([...account.workers.keys()]).toEqual(["belay-acme"]);
  expect(secretsOf(account).BELAY_PREVIEW_URL).toBe("https://*.example.dev");
});

describe.each(["before", "after", "silently"])("a command that fails %s", (when) => {
  /** Fails each command in turn, until a run has none left to fail. */
  async function atEachCommand(prepare, check) {
    for (let failing = 0; ; failing++) {
      const { account, project } = await prepare();
      let calls = 0;
      account.around = (_, run) => {
        if (calls++ !== failing) return run();
        if (when === "silently") return { stdout: "", report: "" };
        if (when === "after") run();
        throw new Error("The connection was lost.");
      };
      const { error } = await account.deploy(project, ["acme"]);
      if (calls <= failing) return expect(failing).toBeGreaterThan(7);
      expect(error).toContain("safe to run this again");
      await check(account, project);
    }
  }

  test("leaves a first deploy that the same command finishes, with no key lost or replaced", () =>
    atEachCommand(
      () => ({ account: new Account(), project: folderWith(SETTINGS) }),
      async (account, project) => {
        for (const [, key] of keyWrites(account)) expect(textOf(project, "acme/keys.env")).toContain(key);
        // The tenant never lets anyone in without its limits.
        expect("BELAY_API_KEY" in secretsOf(account)).toBe("BELAY_REQUESTS_PER_MINUTE" in secretsOf(account));

        const again = await account.deploy(project, ["acme"]);
        expect(again.error).toBeUndefined();
        expect(again.stdout).toContain(`BELAY_API_KEY=${secretsOf(account).BELAY_API_KEY}`);
        expect(keyWrites(account)).toHaveLength(2);
        expect(account.applied("belay-acme")).toEqual(MIGRATIONS);
      },
    ));

  test("never makes an upgrade from another machine replace a key", () =>
    atEachCommand(
      async () => {
        const account = Object.assign(new Account(), { migrations: MIGRATIONS.slice(0, -1) });
        await account.deploy(folderWith(SETTINGS), ["acme"]);
        account.migrations = MIGRATIONS;
        return { account, project: folderWith({ "acme/settings.env": "OPENAI_API_KEY=sk-new" }) };
      },
      async (account, project) => {
        const again = await account.deploy(project, ["acme"]);
        expect(again.error).toBeUndefined();
        expect(again.stdout).not.toContain("BELAY_API_KEY=");
        expect(keyWrites(account)).toHaveLength(2);
        expect(secretsOf(account)).toMatchObject({ BELAY_REQUESTS_PER_MINUTE: "60", OPENAI_API_KEY: "sk-new" });
        expect(textOf(project, "acme/keys.env")).toBe("");
        expect(account.applied("belay-acme")).toEqual(MIGRATIONS);
      },
    ));
});

describe("keys", () => {
  test("a rotation on Cloudflare is not undone, and the stale key is not printed", async () => {
    const { account, project } = await deployed();
    const rotated = { BELAY_API_KEY: "rotated", BELAY_VAULT_KEY: "new,old" };
    Object.assign(secretsOf(account), rotated);
    const run = await account.deploy(project, ["acme"]);
    expect(run).toMatchObject({ error: undefined, stdout: expect.stringContaining("refuses the admin key") });
    expect(run.stdout).not.toContain("BELAY_API_KEY=");
    expect(secretsOf(account)).toMatchObject(rotated);
  });

  test("a new key is added to keys.env, which loses nothing", async () => {
    const own = "# The one before: belay_old\nBELAY_VAULT_KEY=\nBELAY_API_KEY='chosen by hand'";
    const { account, project } = await deployed({ "acme/keys.env": own });
    const { BELAY_API_KEY, BELAY_VAULT_KEY } = secretsOf(account);
    expect(BELAY_API_KEY).toBe("chosen by hand");
    expect(textOf(project, "acme/keys.env")).toBe(`${own}\nBELAY_VAULT_KEY=${BELAY_VAULT_KEY}\n`);
  });

  test("a deleted Worker gets its old vault key back, and never a new one that opens nothing", async () => {
    const { account, project } = await deployed();
    const before = secretsOf(account);
    account.databases.get("belay-acme").exec(`PRAGMA foreign_keys = OFF;
      INSERT INTO credentials (id, vault_id, created_at, archived, sealed, body_bytes, body) VALUES ('c', 'v', 0, 0, 's', 2, '{}')`);
    account.workers.clear();
    expect((await account.deploy(tempHome(), ["acme"])).error).toContain("a new key would not open them");
    expect(secretsOf(account)).toEqual({});
    await account.deploy(project, ["acme"]);
    expect(secretsOf(account)).toEqual(before);
  });

  test("an unhealthy tenant fails, and says where its key is", async () => {
    const [account, project] = [new Account(), tempHome()];
    const fetch = async () => new Response("error code: 1101", { status: 500 });
    const { error } = await account.deploy(project, ["acme"], {}, { fetch });
    expect(error).toMatch(/not healthy\. Its admin key is in .*keys\.env.*HTTP 500/s);
    expect(textOf(project, "acme/keys.env")).toContain(secretsOf(account).BELAY_API_KEY);
  });

  test("an address and a key that take a while to work are waited for", async () => {
    const account = new Account();
    let waits = 0;
    const fetch = (url, init) =>
      waits < 3 ? Promise.reject(new Error("ENOTFOUND")) : account.fetch(url, waits < 10 ? { headers: {} } : init);
    const run = await account.deploy(tempHome(), ["acme"], { json: true }, { fetch, sleep: async () => waits++ });
    expect(JSON.parse(run.stdout)).toMatchObject({ type: "cli.deploy", api_key: secretsOf(account).BELAY_API_KEY });
  });
});

test("a tenant's own settings win over the shared ones, and an empty one removes the secret", async () => {
  const { account, project } = await deployed({
    "settings.env": "OPENAI_API_KEY=shared\nBELAY_MAX_SANDBOXES=5\nCRM_TOKEN=t",
    "../belay.config.ts": "export default {};",
  });
  folderWith({ "acme/settings.env": "\uFEFFOPENAI_API_KEY=\r\nGEMINI_API_KEY=\r\nBELAY_MAX_SANDBOXES=2\r\n" }, project);
  await account.deploy(project, ["acme"]);
  const { BELAY_API_KEY: _, BELAY_VAULT_KEY: __, BELAY_PREVIEW_URL: ___, ...settings } = secretsOf(account);
  expect(settings).toEqual({ BELAY_MAX_SANDBOXES: "2", CRM_TOKEN: "t" });
});

test("a team's own code keeps the names of its functions and classes", async () => {
  const keepsNames = async (files) => (await deployed(files)).account.workers.get("belay-acme").config.keep_names;
  expect([await keepsNames({}), await keepsNames({ "../belay.config.ts": "export default {};" })]).toEqual([
    false,
    true,
  ]);
});

test("--all keeps each tenant's options, prints no old key, and stops at the first failure", async () => {
  const account = new Account();
  const project = folderWith({ "../Own.Dockerfile": readFileSync(projectPath("container/Dockerfile"), "utf8") });
  await account.deploy(project, ["acme"], { dockerfile: "Own.Dockerfile" });
  await account.deploy(project, ["globex"], { containers: false }, { dockerProblem: async () => "there is none" });
  await account.deploy(project, ["rehearsed"], { dryRun: true });
  const names = (await chooseTenants(project, undefined, true)).map(({ name }) => name);
  expect(names).toEqual(["acme", "globex"]);

  const run = await account.deploy(project, names, { all: true });
  expect(run.stdout).toMatch(/acme is deployed.*globex is deployed/s);
  expect(run.stdout).not.toContain("BELAY_API_KEY=");
  expect(account.workers.get("belay-acme").config.containers[0].images.sandbox).toEqual({
    dockerfile: path.join(project, "Own.Dockerfile"),
    build_context: projectPath("container"),
  });
  expect(account.workers.get("belay-globex").config.containers).toBeUndefined();
  expect(new Set(keyWrites(account).map(([, key]) => key)).size).toBe(4);

  const stopped = await account.deploy(project, names, { all: true }, { dockerProblem: async () => "there is none" });
  expect(stopped.error).toMatch(/needs Docker.*Not tried: globex/s);
});

test("an older Belay does not replace a newer one", async () => {
  const { account, project } = await deployed();
  const running = account.workers.get("belay-acme");
  account.migrations = MIGRATIONS.slice(0, -1);
  expect((await account.deploy(project, ["acme"])).error).toContain("A newer Belay");
  expect(account.workers.get("belay-acme")).toBe(running);
});

test("a tenant's account is never guessed, and never changes", async () => {
  const [account, project] = [new Account(), tempHome()];
  account.logins.unshift({ id: "personal", name: "Mine" });
  expect((await account.deploy(project, ["acme"])).error).toMatch(/Set CLOUDFLARE_ACCOUNT_ID.*personal.*account1/s);
  expect((await account.deploy(project, ["acme"], {}, { accountId: "account1" })).error).toBeUndefined();
  expect((await account.deploy(project, ["acme"])).error).toBeUndefined();
  expect((await account.deploy(project, ["acme"], {}, { accountId: "personal" })).error).toContain(
    "has the account account1",
  );
});

test.each([
  [{ "acme/settings.env": "ANTROPIC_API_KEY=sk-hidden" }, {}, "ANTROPIC_API_KEY is not a setting"],
  [{ "acme/settings.env": "BELAY_RETENTION_DAYS=0" }, {}, "BELAY_RETENTION_DAYS must be"],
  [{ "acme/settings.env": "BELAY_MAX_SANDBOX=3" }, {}, "BELAY_MAX_SANDBOX is not a setting"],
  [{ "acme/settings.env": "BELAY_REQUESTS_PER_MINUTE=lots" }, {}, "must be a whole number"],
  [{ "acme/settings.env": "BELAY_MODELS=sk-hidden" }, {}, "BELAY_MODELS is not JSON"],
  [{ "acme/settings.env": "BELAY_MAX_SANDBOXES: 3" }, {}, "settings.env:1: BELAY_MAX_SANDBOXES is ignored"],
  [{ "acme/settings.env": "OPENAI_API_KEY=sk-hidden#rest" }, {}, "OPENAI_API_KEY is cut short at a #"],
  [{ "acme/keys.env": "# Ours\nBELAY_VAULT_KEY: sk-hidden" }, {}, "keys.env:2: BELAY_VAULT_KEY is ignored"],
  [{ "acme/settings.env": "sk-hidden=" }, {}, "a line is not NAME=value"],
  [{ "acme/settings.env": `OPENAI_API_KEY=${"sk-hidden".repeat(999)}` }, {}, "is over 5120 bytes"],
  [{ "settings.env": "BELAY_VAULT_KEY=sk-hidden" }, {}, "belongs in the tenant's keys.env"],
  [{ "settings.env": "CLOUDFLARE_API_TOKEN=sk-hidden" }, {}, "belongs in the environment"],
  [{ "acme/keys.env": "BELAY_VAULT_KEY=sk-hidden" }, {}, "at least 32 characters"],
  [{ "acme/tenant.json": '{"version": 1, "container": false}' }, {}, 'Unrecognized key: "container"'],
  [{}, { dockerfile: "absent" }, "cannot be read"],
  [{ "../Dockerfile": "FROM debian" }, { dockerfile: "Dockerfile" }, "does not copy Belay's runner"],
  [{}, { dockerfile: "Dockerfile", containers: false }, "of no use"],
])("mistake %# is named before wrangler runs, and no secret is quoted", async (files, options, message) => {
  const account = new Account();
  const { error } = await account.deploy(folderWith(files), ["acme"], options);
  expect(error).toContain(message);
  expect(error).not.toContain("sk-hidden");
  expect(account.calls).toEqual([]);
});

test.each(["", "Acme", "../acme", "a--b", "-a", "a".repeat(41)])("%j names no tenant", (name) => {
  expect(() => tenantAt(".", name)).toThrow("cannot name a tenant");
});

test("what wrangler.toml says of one deployment does not reach the tenants", async () => {
  const account = new Account();
  const deploy = (fields) => account.deploy(tempHome(), ["acme"], {}, { base: { ...base, ...fields } });
  await deploy({
    routes: ["single.example.com/*"],
    d1_databases: [{ ...base.d1_databases[0], database_id: "single" }],
    r2_buckets: [{ binding: "BUCKET", bucket_name: "single" }],
    containers: [{ ...base.containers[0], name: "single" }],
  });
  expect(JSON.stringify(account.workers.get("belay-acme").config)).not.toContain("single");
  expect((await deploy({ kv_namespaces: [] })).error).toContain("all tenants would share");
  expect((await deploy({ vars: { BELAY_VAULT_KEY: "" } })).error).toContain("would replace each tenant's own");
});

test("Cloudflare's log keeps no query string, where a browser's token is", async () => {
  const { account } = await deployed();
  expect(account.workers.get("belay-acme").config.observability.redact_query_string).toBe(true);
});

test("two deploys of one tenant do not run at once", async () => {
  const project = tempHome();
  using _lock = await lockTenant(tenantAt(project, "acme"));
  expect((await new Account().deploy(project, ["acme"])).error).toContain("Another `belay deploy`");
});
