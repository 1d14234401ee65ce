/** How the user runs this program, for the commands that it suggests. Under npm, `belay` is not on their PATH. */
export const BELAY = process.env.npm_lifecycle_event ? "npm run -s belay --" : "belay";
