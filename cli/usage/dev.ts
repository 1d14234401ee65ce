import { Command, InvalidArgumentError, Option } from "commander";
import { messageOf } from "../../src/core/errors.ts";
import type { DevOptions } from "../dev/serve.ts";
import { SANDBOX_FLAGS } from "../dev/tier.ts";
import { notBlank } from "./client-command.ts";

const EXAMPLES = `
Examples:
  belay dev
  belay dev --port 9000 --state ~/belay-state --sandbox local

Settings such as ANTHROPIC_API_KEY come from the environment, or from .dev.vars in this folder.
If this folder has a belay.config.ts, the server has its tools.`;

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("A port is 0 to 65535.");
  return Number(text);
}

export function devCommand(): Command {
  const sandbox = new Option("--sandbox <tier>", "where tools run (default: the strongest that works here)");
  return new Command("dev")
    .description("Run Belay on this machine.")
    .option("--port <n>", "the port on 127.0.0.1; 0 picks a free one", parsePort, 8787)
    .option("--state <dir>", "the folder that holds sessions, files and the API key", notBlank, ".belay")
    .addOption(sandbox.choices(Object.keys(SANDBOX_FLAGS)))
    .addHelpText("after", EXAMPLES)
    .action(async (options: DevOptions) => {
      const { serve } = await import("../dev/serve.ts");
      await serve(options).catch((error: unknown) => {
        console.error(`belay dev: ${messageOf(error)}`);
        process.exitCode = 1;
      });
    });
}
