import { homedir } from "node:os";
import path from "node:path";

/** A folder for what the command line remembers, whichever folder it is run in. */
export function userState(name: string): string {
  return path.join(process.env.XDG_STATE_HOME || path.join(homedir(), ".local", "state"), "belay", name);
}
