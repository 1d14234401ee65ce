// What a session has done: its turns and items, its subagents with theirs, its artifacts and its evaluations.

import { WATCH } from "../../../features/keys/access.ts";
import { asAttachment } from "../../../sandbox/workspace/files/read.ts";
import { Reference } from "../../../store/fields.ts";
import { INERT_HEADERS } from "../../http/router.ts";
import { splicedAnswer } from "../../http/spliced.ts";
import { environmentId } from "../ids.ts";
import { page, PageQuery } from "../paging.ts";
import { sessionObject } from "../session.ts";
import { openAiGroup } from "./route.ts";

export const history = openAiGroup();

const SESSION = "GET /agents/sessions/{id}";
const SUBAGENT = `${SESSION}/subagents/{subagent_id}`;
const scopes = WATCH;
const list = { scopes, query: PageQuery };

for (const [owner, name, whose] of [
  [SESSION, "", "a session's"],
  [SUBAGENT, "Subagent", "a subagent's"],
] as const) {
  history.add(
    `${owner}/turns`,
    `List ${whose} turns`,
    { id: `openAiList${name}Turns`, ...list },
    ({ env, params, query }) => sessionObject(env, params.id).openAiTurns(params, query),
  );

  history.add(
    `${owner}/turns/{turn_id}`,
    `Get ${whose} turn`,
    { id: `openAiGet${name}Turn`, scopes },
    ({ env, params }) => sessionObject(env, params.id).openAiTurn(params),
  );

  for (const [route, items, summary] of [
    [`${owner}/items`, "Items", `List ${whose} items`],
    [`${owner}/turns/{turn_id}/items`, "TurnItems", `List the items of ${whose} turn`],
  ] as const) {
    history.add(route, summary, { id: `openAiList${name}${items}`, ...list }, async ({ c, env, params, query }) => {
      const session = sessionObject(env, params.id);
      return splicedAnswer(c, await session.openAiItems(params, query), session);
    });
  }
}

history.add(
  `${SESSION}/subagents`,
  "List a session's subagents",
  { id: "openAiListSubagents", ...list },
  ({ env, params, query }) => sessionObject(env, params.id).openAiSubagents(query),
);

history.add(SUBAGENT, "Get a subagent", { id: "openAiGetSubagent", scopes }, ({ env, params }) =>
  sessionObject(env, params.id).openAiSubagent(params),
);

history.add(
  `${SESSION}/artifacts`,
  "List the output files of a session's completed turns",
  { id: "openAiListArtifacts", scopes, query: PageQuery.extend({ environment_id: Reference.optional() }) },
  async ({ env, params, query: { environment_id = environmentId(params.id), ...query } }) => {
    const artifacts = await sessionObject(env, params.id).openAiArtifacts(query);
    return environment_id === environmentId(params.id) ? artifacts : page([], false);
  },
);

history.add(
  `${SESSION}/artifacts/{artifact_id}`,
  "Get an artifact",
  { id: "openAiGetArtifact", scopes },
  ({ env, params }) => sessionObject(env, params.id).openAiArtifact(params.artifact_id),
);

history.add(
  `${SESSION}/artifacts/{artifact_id}/content`,
  "Download an artifact",
  { id: "openAiDownloadArtifact", scopes },
  async ({ env, params }) => {
    const session = sessionObject(env, params.id);
    const { path, size_bytes } = await session.openAiArtifact(params.artifact_id);
    const { body } = await session.openAiReadArtifact(params.artifact_id);
    const name = asAttachment(path.slice(path.lastIndexOf("/") + 1));
    const headers = { "content-type": "application/octet-stream", "content-disposition": name, ...INERT_HEADERS };
    // The fixed length exposes a failure in the middle.
    return new Response(body?.pipeThrough(new FixedLengthStream(size_bytes)), { headers });
  },
);

const EVALUATIONS = `${SESSION}/outcomes/{outcome_id}/evaluations`;

history.add(
  EVALUATIONS,
  "List an outcome's evaluations",
  { id: "openAiListEvaluations", ...list },
  ({ env, params, query }) => sessionObject(env, params.id).openAiEvaluations(params.outcome_id, query),
);

history.add(
  `${EVALUATIONS}/{evaluation_id}`,
  "Get an evaluation",
  { id: "openAiGetEvaluation", scopes },
  ({ env, params }) => sessionObject(env, params.id).openAiEvaluation(params.outcome_id, params.evaluation_id),
);
