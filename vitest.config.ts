import { globSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import path from "node:path";
import { cloudflareTest, readD1Migrations } from "@cloudflare/vitest-pool-workers";
import { defineConfig } from "vitest/config";
import { BaseSequencer, parseCLI, type TestSpecification } from "vitest/node";
import { inNode, timeouts } from "./test/support/settings.ts";
import { BUNDLE_PATTERN, bundleForWorkerd } from "./test/support/workerd-bundle.ts";

/** These need Vite: they import JSX, or replace modules or their exports. */
const ON_VITE = ["test/console/*.test.ts", "test/docs/api.test.ts", "test/simulation/sabotage.test.ts"];

const STARTS_SERVER = /\b(launchBelay|useBelay|useSharedBelay|startServer|dev)\(|cli\/main\.ts/;

/** These run wrangler, npm or git at length, or go through many cases. */
const LONG = globSync([
  "test/e2e/*.test.ts",
  "test/cli/{git-work,upload,write-back}.test.ts",
  "test/deploy/{dry-run,sequence}.test.ts",
  "test/{dev/launcher,egress/push,export/export,github/source,memory/faults,workspace/cost}.test.ts",
]);

/** The slow suite: those, and files that start a real server or command. The kills stay in `npm test`. */
const END_TO_END = globSync("test/**/*.test.ts", { exclude: ["test/browser/**", "test/e2e/kills.test.ts"] })
  .filter((file) => LONG.includes(file) || STARTS_SERVER.test(readFileSync(file, "utf8")))
  .map((file) => file.replaceAll(path.sep, "/"));

/** That suite runs only if it is asked for, by its name or by a pattern. */
const { filter, options } = parseCLI(["vitest", ...process.argv.slice(2)], { allowUnknownOptions: true });
const hasEndToEnd = filter.length > 0 || options.project !== undefined;

/** These start many programs or fill many buffers, which costs far more in a process that other tests have grown. */
const LEAN = [
  "test/workspace/*.test.ts",
  "test/tools/{bash,calls,edit,encodings,files,jobs,pause,processes}.test.ts",
  "test/{e2e/kills,sandbox/local-host}.test.ts",
];

/** A process serves one project, so each project's files run together. */
const PROJECT_ORDER = ["workerd", "vite", "lean", "e2e", "node"];
/** A run ends soonest if its longest files start first. A checkout with no timings yet would go by their sizes. */
const LONGEST =
  /(simulation|sabotage|kills|dry-run|faults|git-work|browser|contract|prepared|real-programs|issue-to-pr|api\.workerd)\.test/;
/** These grow their process, so they run after those that start programs. */
const GROWING = /\/test\/workspace\//;

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ project, moduleId }: TestSpecification): number =>
      3 * PROJECT_ORDER.indexOf(project.name) + (LONGEST.test(moduleId) ? 0 : GROWING.test(moduleId) ? 2 : 1);
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    // A test often waits, above all for a real server, so two cores have room for more than two.
    maxWorkers: Math.max(hasEndToEnd ? 4 : 3, availableParallelism() - 1),
    sequence: { sequencer: LongestFirst },
    projects: [
      {
        test: {
          name: "node",
          include: ["test/**/*.test.ts"],
          exclude: ["test/**/*.workerd.test.ts", "test/browser/**", ...ON_VITE, ...LEAN, ...END_TO_END],
          ...inNode,
        },
      },
      { test: { name: "lean", include: LEAN, exclude: END_TO_END, ...inNode } },
      { test: { name: "e2e", include: hasEndToEnd ? END_TO_END : [], ...inNode } },
      { test: { name: "vite", include: ON_VITE, isolate: false, ...timeouts } },
      {
        plugins: [
          bundleForWorkerd(),
          cloudflareTest(async () => ({
            main: "src/worker.ts",
            miniflare: {
              compatibilityDate: "2026-12-01",
              durableObjects: {
                CAPACITY: { className: "Capacity", useSQLite: true },
                DEPLOYMENTS: { className: "Deployment", useSQLite: true },
                FLEETS: { className: "Fleet", useSQLite: true },
                SESSIONS: { className: "Session", useSQLite: true },
                RATE_LIMITERS: { className: "RateLimiter", useSQLite: true },
              },
              d1Databases: ["DB", "EMPTY_DB"],
              r2Buckets: ["BUCKET"],
              modulesRules: [{ type: "ESModule", include: [BUNDLE_PATTERN] }],
              bindings: {
                BELAY_API_KEY: "test-key-0123456789abcdef0123456789abcdef",
                BELAY_VAULT_KEY: "test-vault-key-0123456789abcdef0123456789",
                D1_MIGRATIONS: await readD1Migrations("migrations/d1"),
              },
            },
          })),
        ],
        test: {
          name: "workerd",
          // With the cache, the pool sends all of a test's modules in one WebSocket message, which may hold only 32 MiB.
          fsModuleCache: false,
          include: ["test/**/*.workerd.test.ts"],
          ...timeouts,
        },
      },
    ],
  },
});
