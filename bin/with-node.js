#!/usr/bin/env node
// Runs a command with the right Node, and with the project's packages installed and on PATH.
import { launch } from "./launch.js";

const [command, ...args] = process.argv.slice(2);
if (command === undefined) {
  console.error("Usage: node bin/with-node.js COMMAND [ARGUMENTS...]");
  process.exit(2);
}
await launch(command, args, process.cwd());
