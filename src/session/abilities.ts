import { recall } from "../core/loop/recall.ts";
import type { Abilities } from "../core/loop/steps.ts";
import { mountFiles } from "../files/mounts.ts";
import { mcpAbilities } from "../mcp/abilities.ts";
import { mountMemory } from "../memory/mount.ts";
import { SERVER_ROUTE } from "../protocol/server-tools.ts";
import { runServerTool } from "../server-tools/run.ts";
import { briefOnWorkspace } from "../skills/briefing.ts";
import { webFetch } from "../web/fetch.ts";
import { webSearch } from "../web/search.ts";
import { noteDate } from "./date.ts";
import { noteNetwork } from "./network-note.ts";
import type { Platform, SessionParts } from "./parts.ts";
import { noteRepositories } from "./repositories.ts";

/** `parts` may be called only once the session is assembled. */
export function abilitiesOf(platform: Platform, parts: () => SessionParts): Abilities {
  const mcp = mcpAbilities(platform.refreshTokens, parts);
  return {
    // They run in this order: what puts files in place comes before what reads them.
    briefings: [
      noteDate,
      noteNetwork,
      noteRepositories,
      (step) => mountFiles(step, parts().workspace, platform.files),
      (step) => mountMemory({ ...step, workspace: parts().workspace, memories: platform.memories }),
      (step) => briefOnWorkspace(step, { bucket: platform.bucket, workspace: parts().workspace }),
      mcp.briefing,
    ],
    flushMemory() {
      const { log, outbox } = parts();
      // A delivery that may be what kills the object keeps its backoff.
      if (log.state.crashes.count === 0) outbox.hurry("memory");
      return outbox.flush("memory");
    },
    remoteTools: {
      recall,
      mcp: mcp.tool,
      [SERVER_ROUTE]: runServerTool(platform.toolEnv),
      web_fetch: (call, step) => webFetch(parts().send)(call, step),
      web_search: webSearch,
    },
  };
}
