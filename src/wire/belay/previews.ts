import { SEND, WATCH } from "../../features/keys/access.ts";
import { PREVIEW_METHODS } from "../../features/previews/index.ts";
import { createLink } from "../../features/previews/links.ts";
import { PreviewCreate, PreviewLink, PreviewOffers } from "../../features/previews/schemas.ts";
import { sessionClient } from "../../runtime/rpc.ts";
import { Routes } from "../http/router.ts";

export const previewRoutes = new Routes("Previews");

previewRoutes.add(
  "POST /v1/belay/sessions/{id}/previews",
  "Make a short-lived link to a port of the sandbox",
  // A visitor can change what the agent works with, as a message can.
  {
    id: "createPreviewLink",
    scopes: SEND,
    body: PreviewCreate,
    answer: PreviewLink,
    says: "The link. A repeat of the request makes another.",
  },
  ({ c, store, env, caller, params, body }) => {
    const request = { env, store, caller, url: new URL(c.req.url) };
    return createLink(request, params.id, body);
  },
);

previewRoutes.add(
  "GET /v1/belay/sessions/{id}/previews",
  "List the ports that the agent has offered",
  { id: "listPreviews", scopes: WATCH, answer: PreviewOffers },
  async ({ env, params }) => ({ data: await sessionClient(env, params.id, PREVIEW_METHODS).listPreviews() }),
);
