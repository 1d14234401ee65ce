import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { containersOf, EGRESS_IMAGE } from "../../cli/dev/docker.ts";
import { projectPath } from "../../cli/dev/project.ts";
import { chooseTier } from "../../cli/dev/tier.ts";
import manifest from "../../package.json" with { type: "json" };
import { dockerfileDefault } from "../docker/images.ts";

const probes = (container?: string, local?: string) => ({
  container: vi.fn(async () => container),
  local: vi.fn(async () => local),
});

test.each([
  [probes(), { tier: "container", problems: {} }],
  [probes("no engine"), { tier: "local", problems: { container: "no engine" } }],
  [probes("no engine", "no bwrap"), { tier: "isolate", problems: { container: "no engine", local: "no bwrap" } }],
])("the strongest tier that works is chosen, with the reasons against the others (%#)", async (machine, choice) => {
  expect(await chooseTier(undefined, machine)).toEqual(choice);
});

test.each(["local", "isolate"])("demanding %s leaves Docker alone", async (tier) => {
  const machine = probes();
  expect(await chooseTier(tier, machine)).toEqual({ tier, problems: {} });
  expect(machine.container).not.toHaveBeenCalled();
});

test("a demanded tier is never swapped for a weaker one", async () => {
  await expect(chooseTier("docker", probes("no engine"))).rejects.toThrow(
    "--sandbox docker does not work here: no engine",
  );
});

test("only containers of a state folder's own objects count as its leftovers", () => {
  const [own, other] = ["a", "b"].map((digit) => digit.repeat(64));
  const mine = [`workerd-belay-Session-${own}`, `workerd-belay-Session-${own}-proxy`];
  const files = ["belay-Session", `belay-Session/${own}.sqlite`, "belay-Session/metadata.sqlite"];
  expect(containersOf(files, [...mine, `workerd-belay-Session-${other}`, "metadata", ""])).toEqual(mine);
});

test("the images match the packages that speak to them", () => {
  expect(dockerfileDefault("SHIM").split(":")[1]).toBe(manifest.dependencies["@cloudflare/sandbox"]);
  const miniflare = readFileSync(projectPath("node_modules/miniflare/dist/src/index.js"), "utf8");
  expect(/EGRESS_INTERCEPTOR_IMAGE = "(.+)"/.exec(miniflare)[1]).toBe(EGRESS_IMAGE);
});
