#!/usr/bin/env node
import path from "node:path";
import { launch, ROOT, userFolder } from "./launch.js";

await launch(
  "node",
  [path.join(ROOT, "cli/main.ts"), ...process.argv.slice(2)],
  userFolder(process.env, process.cwd()),
);
