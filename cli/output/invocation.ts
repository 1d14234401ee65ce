import { IS_CHECKOUT } from "../../bin/root.js";

const THROUGH_NPM = IS_CHECKOUT ? "npm run -s belay --" : "npx belay";

/** How the user runs this program, for the commands that it suggests. Under npm, `belay` is not on their PATH. */
export const BELAY = process.env.npm_lifecycle_event ? THROUGH_NPM : "belay";
