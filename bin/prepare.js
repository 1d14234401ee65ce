// Builds what the package holds beyond its source. npm runs this before it packs, for a git URL too.
import { rmSync } from "node:fs";
import path from "node:path";
import { ensureNode } from "./node.js";
import { ROOT } from "./root.js";
import { step } from "./setup.js";

const BUILDS = [
  ["node_modules/typescript/bin/tsc", "--project", "exports/tsconfig.build.json"],
  // A deploy needs these files, and cannot build them inside an installed package.
  ["container/build.ts"],
  ["console/build.ts"],
];

const node = await ensureNode();
rmSync(path.join(ROOT, "dist"), { recursive: true, force: true });
const built = await Promise.all(BUILDS.map((args) => step(node, args, ROOT)));
if (built.includes(false)) process.exitCode = 1;
