import { homedir } from "node:os";
import path from "node:path";

/** A path from the current folder, unless it is outside that. */
export function shortPath(file: string): string {
  const relative = path.relative(process.cwd(), file);
  return relative.startsWith("..") ? path.resolve(file) : relative || ".";
}

/** A folder for what the command line remembers, whichever folder it is run in. */
export function userState(name: string): string {
  return path.join(process.env.XDG_STATE_HOME || path.join(homedir(), ".local", "state"), "belay", name);
}
