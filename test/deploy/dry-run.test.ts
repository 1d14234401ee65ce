// The real wrangler, which reaches no network in a dry run.
import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { realWrangler } from "../../cli/deploy/wrangler.ts";
import { tempHome } from "../dev/home.ts";
import { Account, base, textOf } from "./account.ts";

test("two tenants of a folder outside Belay's build, and share nothing", { timeout: 180_000 }, async () => {
  const project = tempHome();
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("XDG_CONFIG_HOME", project);
  vi.stubEnv("WRANGLER_SEND_ERROR_REPORTS", "false");
  vi.stubEnv("CLOUDFLARE_ENV", "staging");
  const rehearse = async (name, options) => {
    const lines = [];
    const wrangler = realWrangler((line) => lines.push(line));
    const { error } = await new Account().deploy(project, [name], { dryRun: true, ...options }, { wrangler });
    return { error, shown: lines.join("\n") };
  };

  const acme = await rehearse("acme", {});
  writeFileSync(
    path.join(project, "belay.config.ts"),
    'import { defineConfig } from "belay";\nexport default defineConfig({});',
  );
  const globex = await rehearse("globex", { containers: false });

  for (const [name, { error, shown }] of Object.entries({ acme, globex })) {
    expect(error, shown).toBeUndefined();
    expect(shown).toContain(`env.DB (belay-${name})`);
    expect(shown).toContain(`env.BUCKET (belay-${name})`);
    for (const binding of base.durable_objects.bindings)
      expect(shown).toContain(`env.${binding.name} (${binding.class_name})`);
    expect(shown).not.toContain("WARNING");
    expect(textOf(project, `${name}/tenant.json`) + textOf(project, `${name}/keys.env`)).toBe("");
  }
  expect(acme.shown).toContain("Session (durable_object)");
  expect(globex.shown).not.toContain("(durable_object)");
  expect(JSON.parse(textOf(project, "globex/wrangler.dry-run.json")).main).toContain(project);
});
