import { z } from "zod";
import { RequestError } from "../../../core/errors.ts";
import { ADMIN, BROWSE, orWorker } from "../../../features/keys/access.ts";
import { bucketFailed, readArchive } from "../../../features/skills/archives.ts";
import {
  createSkill,
  createSkillVersion,
  deleteSkill,
  deleteSkillVersion,
  getSkill,
  getSkillVersion,
  listSkillVersions,
} from "../../../features/skills/catalog.ts";
import {
  DeletedSkill,
  DeletedSkillVersion,
  Skill,
  SkillPage,
  SkillVersion,
  SkillVersionPage,
} from "../../../features/skills/schemas.ts";
import { newestFirst } from "../../../store/pages.ts";
import { PAGE_PARAMS } from "../../http/list-query.ts";
import { Routes, strictQuery } from "../../http/router.ts";
import { readSkillUpload, SkillForm, uploadBody, VersionForm } from "./skill-upload.ts";

export const skillRoutes = new Routes("Skills");

skillRoutes.add(
  "POST /v1/skills",
  "Upload a skill",
  { id: "createSkill", scopes: ADMIN, upload: uploadBody({ display_name: { type: "string" } }), answer: Skill },
  async ({ c, store }) => {
    const { bundle, label, identity } = await readSkillUpload(c, SkillForm);
    return createSkill(store, bundle, label, identity);
  },
);

/** The SDK sends null as an empty text. */
const source = z.enum(["", "custom", "anthropic", "anthropic_example", "plugin"]).optional();

skillRoutes.add(
  "GET /v1/skills",
  "List skills, newest first",
  {
    id: "listSkills",
    scopes: BROWSE,
    query: strictQuery({ ...PAGE_PARAMS, source: source.describe("Every skill here is `custom`.") }),
    answer: SkillPage,
  },
  ({ store, query }) =>
    query.source && query.source !== "custom"
      ? { data: [], next_page: null }
      : newestFirst<Skill>(store, "skills", query),
);

skillRoutes.add(
  "GET /v1/skills/{id}",
  "Get a skill",
  { id: "getSkill", scopes: BROWSE, answer: Skill },
  ({ store, params }) => getSkill(store, params.id),
);

skillRoutes.add(
  "DELETE /v1/skills/{id}",
  "Delete a skill and all its versions",
  { id: "deleteSkill", scopes: ADMIN, answer: DeletedSkill },
  async ({ store, params: { id } }) => {
    await deleteSkill(store, id);
    return { type: "skill_deleted", id, skill_id: id };
  },
);

skillRoutes.add(
  "POST /v1/skills/{id}/versions",
  "Upload a new version of a skill",
  { id: "createSkillVersion", scopes: ADMIN, upload: uploadBody(), answer: SkillVersion },
  async ({ c, store, params }) => {
    const { bundle, identity } = await readSkillUpload(c, VersionForm);
    return createSkillVersion(store, params.id, bundle, identity);
  },
);

skillRoutes.add(
  "GET /v1/skills/{id}/versions",
  "List a skill's versions, newest first",
  { id: "listSkillVersions", scopes: BROWSE, query: strictQuery(PAGE_PARAMS), answer: SkillVersionPage },
  ({ store, params, query }) => listSkillVersions(store, params.id, query),
);

skillRoutes.add(
  "GET /v1/skills/{id}/versions/{version}",
  "Get a version of a skill, by its id or as `latest`",
  { id: "getSkillVersion", scopes: orWorker(BROWSE, "skill"), answer: SkillVersion },
  ({ store, params: { id, version } }) => getSkillVersion(store, id, version),
);

skillRoutes.add(
  "GET /v1/skills/{id}/versions/{version}/content",
  "Download a version of a skill",
  {
    id: "downloadSkillVersion",
    scopes: orWorker(BROWSE, "skill"),
    responses: { 200: { description: "A zip of one folder, named as the skill is." } },
  },
  async ({ c, store, params }) => {
    const { id, name } = await getSkillVersion(store, params.id, params.version);
    const archive = await readArchive(store, id).catch(bucketFailed);
    if (!archive) throw new RequestError("not_found", `The files of ${id} are not in the R2 bucket.`);
    const headers = { "content-type": "application/zip", "content-disposition": `attachment; filename="${name}.zip"` };
    return c.body(archive, 200, headers);
  },
);

skillRoutes.add(
  "DELETE /v1/skills/{id}/versions/{version}",
  "Delete a version of a skill, unless it is the only one",
  { id: "deleteSkillVersion", scopes: ADMIN, answer: DeletedSkillVersion },
  async ({ store, params: { id, version } }) => {
    await deleteSkillVersion(store, id, version);
    return { type: "skill_version_deleted", id: version, skill_version_id: version };
  },
);
