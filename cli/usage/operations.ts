// The commands of whoever runs Belay for others.

import { type Command, InvalidArgumentError, Option } from "commander";
import type { Tier } from "../../src/core/config.ts";
import { LIMITS } from "../../src/limits.ts";
import type { DeployOptions } from "../commands/deploy.ts";
import type { DoctorOptions } from "../commands/doctor.ts";
import type { Terminal } from "../output/terminal.ts";
import { clientCommand, integerUpTo, notBlank, performOnRunning, positiveInteger } from "./client-command.ts";

async function operate(options: { json?: true }, action: (terminal: Terminal) => Promise<number>): Promise<void> {
  const { withTerminal } = await import("../commands/context.ts");
  process.exitCode = await withTerminal(options.json === true, action);
}

export function deployCommand(): Command {
  const help = `
Examples:
  belay deploy acme --dry-run           needs no account
  belay deploy acme
  belay deploy globex --no-containers   needs no Docker
  belay deploy --all                    upgrade every tenant

A tenant's files are in tenants/NAME of the current folder. Put provider keys and limits in its settings.env.
The options about containers are remembered. After any failure, run the same command again.`;
  const all = new Option("--all", "every tenant of this folder, each as it was last deployed");
  return clientCommand("deploy", "Give a tenant its own Belay on Cloudflare, or upgrade it.", help)
    .argument("[tenant]", "a name of lower-case letters, digits and hyphens")
    .addOption(all.conflicts(["containers", "dockerfile"]))
    .option("--dry-run", "check the settings and build the Worker, but send nothing")
    .option("--containers", "run tools in containers (the default for a new tenant)")
    .option("--no-containers", "run tools in the isolate tier alone")
    .option("--dockerfile <path>", "build the sandbox image from this file", notBlank)
    .option("--no-dockerfile", "go back to Belay's own image")
    .action((name: string | undefined, options: DeployOptions & { json?: true }) =>
      operate(options, async (terminal) => {
        const { chooseTenants, deployTenants, realPorts } = await import("../commands/deploy.ts");
        const tenants = await chooseTenants(".", name, options.all === true);
        return deployTenants(terminal, await realPorts(terminal), tenants, options);
      }),
    );
}

function httpsUrl(text: string): string {
  const url = URL.parse(text);
  if (url?.protocol === "https:" && url.username + url.password + url.port === "") return url.href;
  throw new InvalidArgumentError("It must be an https address, with no password or port.");
}

export function doctorCommand(): Command {
  const help = `
Examples:
  belay doctor                                    this machine
  belay doctor --login                            and whether it can reach your Cloudflare account
  belay doctor acme                               a tenant
  belay doctor acme --live                        and real work in its sandboxes
  BELAY_URL=… BELAY_API_KEY=… belay doctor        any server

Only --live starts sandboxes and calls a model, which costs a little money. It removes what it made.
Exits with 1 if it finds an error, and with 0 for warnings alone.`;
  return clientCommand("doctor", "Check this machine or a deployment, and say what to do about each problem.", help)
    .argument("[tenant]", "a tenant of this folder")
    .option("--login", "also check the Cloudflare login")
    .option("--live", "also try a sandbox, the network, a restore, the browser, a preview and one model call")
    .option("--model <name>", "with --live, call this model (default: the cheapest of a known provider)", notBlank)
    .option("--repository <url>", "with --live, clone this public repository", httpsUrl)
    .option("--environment <id>", "with --live, use this environment", notBlank)
    .option(
      "--timeout <seconds>",
      `with --live, for each check (default: ${LIMITS.doctorCheckMs / 1000})`,
      integerUpTo(LIMITS.doctorLongestCheckMs / 1000),
    )
    .action((name: string | undefined, options: DoctorOptions & { json?: true }) =>
      operate(options, async (terminal) => (await import("../commands/doctor.ts")).doctor(terminal, name, options)),
    );
}

const TIERS: Tier[] = ["container", "local", "isolate"];
const DEFAULT_KILLS = 10;

export function drillCommand(): Command {
  const help = `
Examples:
  belay drill
  BELAY_URL=https://belay.example.com BELAY_API_KEY=… belay drill --kills 50

It needs no model key. It kills only within a session of its own, which it deletes at the end.
Exits with 1 if anything acknowledged was lost or repeated, or if the work did not resume.`;
  return clientCommand("drill", "Kill the harness and the sandbox at random, and check that no work is lost.", help)
    .option("--kills <count>", "how many kills", integerUpTo(LIMITS.drillKills), DEFAULT_KILLS)
    .option("--seed <number>", "make the same kills as an earlier drill", positiveInteger)
    .addOption(new Option("--tier <tier>", "the kind of sandbox (default: the server's strongest)").choices(TIERS))
    .addOption(new Option("--environment <id>", "use this environment").argParser(notBlank).conflicts("tier"))
    .action(performOnRunning(() => import("../commands/drill.ts"), "drill"));
}
