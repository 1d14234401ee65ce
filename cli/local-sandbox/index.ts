export { localSandboxProblem } from "./bubblewrap.ts";
export { startLocalSandboxHost } from "./host.ts";
