import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import manifest from "../../package.json" with { type: "json" };
import { newId } from "../protocol/ids.ts";
import { agentRoutes } from "./agents.ts";
import { approvalRoutes } from "./approvals.ts";
import { admit } from "./auth.ts";
import { checkpointRoutes } from "./checkpoints.ts";
import { consoleRoutes } from "./console.ts";
import { allowOrigins } from "./cors.ts";
import { credentialRoutes } from "./credentials.ts";
import { deploymentRunRoutes } from "./deployment-runs.ts";
import { deploymentRoutes } from "./deployments.ts";
import { diagnosticRoutes } from "./diagnostics.ts";
import { environmentRoutes } from "./environments.ts";
import { eventRoutes } from "./events.ts";
import { answerFailure } from "./failures.ts";
import { faultRoutes } from "./faults.ts";
import { inlineFiles } from "./file-sources.ts";
import { fileUploadRoutes } from "./file-upload.ts";
import { fileRoutes } from "./files.ts";
import { keyRoutes } from "./keys.ts";
import { memoryRoutes } from "./memories.ts";
import { memoryStoreRoutes } from "./memory-stores.ts";
import { memoryVersionRoutes } from "./memory-versions.ts";
import { limitBody, readPost } from "./posts.ts";
import { providerRoutes } from "./providers.ts";
import { resourceRoutes } from "./resources.ts";
import { createRouter, jsonResponse } from "./router.ts";
import { sessionRoutes } from "./sessions.ts";
import { skillVersionRoutes } from "./skill-versions.ts";
import { skillRoutes } from "./skills.ts";
import { streamRoutes } from "./streams.ts";
import { threadRoutes } from "./threads.ts";
import { timeTravelRoutes } from "./time-travel.ts";
import { tokenRoutes } from "./tokens.ts";
import { traceRoutes } from "./trace.ts";
import { vaultRoutes } from "./vaults.ts";
import { webhookRoutes } from "./webhooks.ts";
import { workspaceRoutes } from "./workspace.ts";

export const app = createRouter();

app.onError(answerFailure);

app.use(async (c, next) => {
  const requestId = newId("req");
  c.set("requestId", requestId);
  await next();
  // Hono copies the response, whose headers may be immutable. The copy keeps a 101's socket.
  c.header("request-id", requestId);
});
app.use(allowOrigins);

app.openapi(
  createRoute({
    method: "get",
    path: "/health",
    operationId: "getHealth",
    summary: "Check that the Worker answers",
    security: [],
    responses: { 200: jsonResponse(z.object({ status: z.literal("ok") }), "It does. Storage is not checked.") },
  }),
  (c) => c.json({ status: "ok" as const }, 200),
);

app.openAPIRegistry.registerComponent("securitySchemes", "bearer", { type: "http", scheme: "bearer" });
app.openAPIRegistry.registerComponent("securitySchemes", "apiKey", { type: "apiKey", in: "header", name: "x-api-key" });

/** Built on first use, and then kept: anyone may ask for it. */
let document: string | undefined;

app.get("/openapi.json", (c) => {
  document ??= JSON.stringify(
    app.getOpenAPI31Document({
      openapi: "3.1.0",
      info: { title: "Belay", version: manifest.version },
      security: [{ bearer: [] }, { apiKey: [] }],
    }),
  );
  return c.body(document, 200, { "content-type": "application/json" });
});

app.route("/", consoleRoutes);

// Every route from here on needs a key or a token, and a line in src/identity/access.ts.
app.use(admit);
// These take forms, so they come before the middleware that reads a POST as JSON.
app.route("/", fileUploadRoutes);
app.route("/", skillRoutes);
app.route("/", skillVersionRoutes);
app.post("*", limitBody, readPost);
app.post("/v1/sessions", inlineFiles("initial_events"));
app.post("/v1/sessions/:id/events", inlineFiles("events"));
app.on("POST", ["/v1/deployments", "/v1/deployments/:id"], inlineFiles("initial_events"));

app.route("/", agentRoutes);
app.route("/", environmentRoutes);
app.route("/", vaultRoutes);
app.route("/", credentialRoutes);
app.route("/", fileRoutes);
app.route("/", memoryStoreRoutes);
app.route("/", memoryRoutes);
app.route("/", memoryVersionRoutes);
app.route("/", sessionRoutes);
app.route("/", resourceRoutes);
app.route("/", eventRoutes);
app.route("/", streamRoutes);
app.route("/", threadRoutes);
app.route("/", workspaceRoutes);
app.route("/", checkpointRoutes);
app.route("/", timeTravelRoutes);
app.route("/", traceRoutes);
app.route("/", faultRoutes);
app.route("/", deploymentRoutes);
app.route("/", deploymentRunRoutes);
app.route("/", diagnosticRoutes);
app.route("/", providerRoutes);
app.route("/", keyRoutes);
app.route("/", tokenRoutes);
app.route("/", approvalRoutes);
app.route("/", webhookRoutes);
