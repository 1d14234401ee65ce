#!/usr/bin/env node
import path from "node:path";
import { launch, userFolder } from "./launch.js";
import { IS_CHECKOUT, ROOT } from "./root.js";

const STRIP_TYPES = [
  "--disable-warning=ExperimentalWarning",
  "--import",
  new URL("strip-types.js", import.meta.url).href,
];

await launch(
  "node",
  [...(IS_CHECKOUT ? [] : STRIP_TYPES), path.join(ROOT, "cli/main.ts"), ...process.argv.slice(2)],
  userFolder(process.env, process.cwd()),
);
