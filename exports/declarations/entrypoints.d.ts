// The Worker's classes are for the runtime alone. A team's worker file passes them on with `export *`.
export type { BelayConfig } from "belay";
