import { agentRoutes } from "./anthropic/routes/agents.ts";
import { credentialRoutes } from "./anthropic/routes/credentials.ts";
import { deploymentRoutes } from "./anthropic/routes/deployments.ts";
import { environmentRoutes } from "./anthropic/routes/environments.ts";
import { eventRoutes } from "./anthropic/routes/events.ts";
import { fileRoutes } from "./anthropic/routes/files.ts";
import { memoryRoutes } from "./anthropic/routes/memory.ts";
import { resourceRoutes } from "./anthropic/routes/resources.ts";
import { sessionRoutes } from "./anthropic/routes/sessions.ts";
import { skillRoutes } from "./anthropic/routes/skills.ts";
import { streamRoutes } from "./anthropic/routes/streams.ts";
import { threadRoutes } from "./anthropic/routes/threads.ts";
import { vaultRoutes } from "./anthropic/routes/vaults.ts";
import { workRoutes } from "./anthropic/routes/work.ts";
import { approvalRoutes } from "./belay/approvals.ts";
import { buildRoutes } from "./belay/builds.ts";
import { countRoutes } from "./belay/counts.ts";
import { dependencyRoutes } from "./belay/dependencies.ts";
import { faultRoutes } from "./belay/faults.ts";
import { githubRoutes } from "./belay/github.ts";
import { keyRoutes } from "./belay/keys.ts";
import { namespaceRoutes } from "./belay/namespaces.ts";
import { operationRoutes } from "./belay/operations.ts";
import { outputRoutes } from "./belay/output.ts";
import { previewRoutes } from "./belay/previews.ts";
import { reencryptRoutes } from "./belay/reencrypt.ts";
import { stopRoutes } from "./belay/stop.ts";
import { timeTravelRoutes } from "./belay/time-travel.ts";
import { traceRoutes } from "./belay/trace.ts";
import { triggerRoutes } from "./belay/triggers.ts";
import { usageRoutes } from "./belay/usage.ts";
import { warmRoutes } from "./belay/warm.ts";
import { webhookRoutes } from "./belay/webhooks.ts";
import { workspaceRoutes } from "./belay/workspace.ts";
import type { Route } from "./http/router.ts";
import { openAiRoutes } from "./openai/routes/index.ts";

/** Every route that needs a key or a token, in the order of the OpenAPI document. */
export const ROUTES: readonly Route[] = [
  agentRoutes,
  environmentRoutes,
  workRoutes,
  buildRoutes,
  vaultRoutes,
  reencryptRoutes,
  credentialRoutes,
  fileRoutes,
  memoryRoutes,
  sessionRoutes,
  resourceRoutes,
  eventRoutes,
  streamRoutes,
  threadRoutes,
  workspaceRoutes,
  outputRoutes,
  timeTravelRoutes,
  countRoutes,
  stopRoutes,
  warmRoutes,
  previewRoutes,
  traceRoutes,
  faultRoutes,
  deploymentRoutes,
  triggerRoutes,
  dependencyRoutes,
  operationRoutes,
  namespaceRoutes,
  keyRoutes,
  usageRoutes,
  approvalRoutes,
  webhookRoutes,
  githubRoutes,
  skillRoutes,
  ...openAiRoutes,
].flatMap(({ all }) => all);
