import type { ToolSpec } from "../core/ports/model.ts";
import { GRANT_TOOL } from "../protocol/agent-tools.ts";

/** The loop answers this tool itself: see `src/core/policy/grants.ts`. */
export const REQUEST_NETWORK: ToolSpec = {
  name: GRANT_TOOL,
  kind: "grant",
  description:
    "Asks the user to approve one HTTP request that the sandbox's gateway refused as needing approval. It sends " +
    "nothing: once it is approved, run the command again, and one request with exactly this method and URL goes " +
    "through. For git push, that is a POST to the remote's URL followed by /git-receive-pack, and a push of over " +
    "1 MiB makes two of them.",
  inputSchema: {
    type: "object",
    properties: {
      method: { type: "string", description: "Such as POST." },
      url: { type: "string", description: "The whole URL, with its query." },
      reason: { type: "string", description: "What the request does and why it is needed, for the user." },
    },
    required: ["method", "url", "reason"],
  },
};
