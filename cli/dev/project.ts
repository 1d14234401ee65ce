import path from "node:path";

/** A path in Belay's own checkout or installed package, wherever the command was run from. */
export function projectPath(...parts: string[]): string {
  return path.resolve(import.meta.dirname, "../..", ...parts);
}
