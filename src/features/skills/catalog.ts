import { RequestError } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { type Change, once } from "../../store/once.ts";
import { newestFirst, type PageRequest } from "../../store/pages.ts";
import { cancelDelete } from "../../store/pending-deletes.ts";
import type { RequestIdentity } from "../../store/receipts.ts";
import { bodyColumns, type Statement, type Store, WriteConflict } from "../../store/store.ts";
import { archiveKey, putArchive, scheduleArchiveDeletes, sweepArchives } from "./archives.ts";
import type { Bundle } from "./bundle.ts";
import { LATEST, type Skill, type SkillVersion, type SkillVersionPage } from "./schemas.ts";

const noSuchSkill = (id: string): RequestError =>
  new RequestError("not_found", `There is no skill with the id ${JSON.stringify(id)}.`);

async function loadSkill(store: Store, id: string): Promise<{ skill: Skill; revision: number }> {
  const [row] = await store.select<{ revision: number; body: string }>(
    "SELECT revision, format, body FROM skills WHERE namespace = $namespace AND id = ?",
    id,
  );
  if (!row) throw noSuchSkill(id);
  return { skill: JSON.parse(row.body) as Skill, revision: row.revision };
}

export async function getSkill(store: Store, id: string): Promise<Skill> {
  return (await loadSkill(store, id)).skill;
}

/** `version` is an id or `latest`. */
export async function getSkillVersion(store: Store, skillId: string, version: string): Promise<SkillVersion> {
  const sql = `SELECT format, body FROM skill_versions
    WHERE namespace = $namespace AND skill_id = ? AND ? IN (id, '${LATEST}') ORDER BY created_at DESC LIMIT 1`;
  const [found] = await store.selectBodies<SkillVersion>(sql, skillId, version);
  if (found) return found;
  const latest = (await getSkill(store, skillId)).latest_version_id;
  throw new RequestError(
    "not_found",
    `Skill ${skillId} has no version ${JSON.stringify(version)}. Its latest is ${latest}.`,
  );
}

/** Of all uploaded skills with this name, the newest version. */
export async function findSkillNamed(store: Store, name: string): Promise<SkillVersion | null> {
  const sql = `SELECT format, body FROM skill_versions
    WHERE namespace = $namespace AND body ->> 'name' = ? ORDER BY created_at DESC LIMIT 1`;
  return (await store.selectBodies<SkillVersion>(sql, name))[0] ?? null;
}

export async function listSkillVersions(store: Store, id: string, request: PageRequest): Promise<SkillVersionPage> {
  await getSkill(store, id);
  return newestFirst(store, "skill_versions", request, [["skill_id = ?", id]]);
}

/** Aborts its batch unless the row is still at `revision`. */
function replaceSkill(skill: Skill, revision: number): Statement {
  const sql =
    "UPDATE skills SET revision = CASE revision WHEN ? THEN revision + 1 END, body_bytes = ?, body = ? WHERE namespace = $namespace AND id = ?";
  return [sql, revision, ...bodyColumns(skill), skill.id];
}

function insertVersion(version: SkillVersion): Statement {
  const sql =
    "INSERT INTO skill_versions (namespace, id, skill_id, created_at, body_bytes, body) VALUES ($namespace, ?, ?, ?, ?, ?)";
  return [sql, version.id, version.skill_id, Date.parse(version.created_at), ...bodyColumns(version)];
}

type NewVersion = Omit<SkillVersion, "skill_id" | "created_at">;

/** Stores the archive, and then commits the version that `plan` makes of it. */
async function upload<Outcome>(
  store: Store,
  { name, description, archive }: Bundle,
  request: RequestIdentity,
  plan: (version: NewVersion) => Promise<Change<Outcome>>,
): Promise<Outcome> {
  const id = newId("skillver");
  await putArchive(store, id, archive);
  const answer = await once(store, request, async () => {
    const { outcome, statements } = await plan({ type: "skill_version", id, name, description });
    return { outcome, statements: [...statements, ...cancelDelete(archiveKey(id))] };
  });
  await sweepArchives(store);
  return answer;
}

export function createSkill(store: Store, bundle: Bundle, label: string, request: RequestIdentity): Promise<Skill> {
  return upload(store, bundle, request, async (version) => {
    const now = new Date();
    const skill: Skill = {
      type: "skill",
      id: newId("skill"),
      display_name: label.trim() || bundle.name,
      latest_version_id: version.id,
      source: { type: "custom" },
      created_at: now.toISOString(),
      updated_at: now.toISOString(),
    };
    const sql =
      "INSERT INTO skills (namespace, id, created_at, revision, body_bytes, body) VALUES ($namespace, ?, ?, 1, ?, ?)";
    const first = insertVersion({ ...version, skill_id: skill.id, created_at: skill.created_at });
    return { outcome: skill, statements: [[sql, skill.id, now.getTime(), ...bodyColumns(skill)], first] };
  });
}

export function createSkillVersion(
  store: Store,
  id: string,
  bundle: Bundle,
  request: RequestIdentity,
): Promise<SkillVersion> {
  return upload(store, bundle, request, async (draft) => {
    const { skill, revision } = await loadSkill(store, id);
    const latest = await getSkillVersion(store, id, LATEST);
    if (draft.name !== latest.name) {
      throw new RequestError(
        "invalid",
        `files: SKILL.md: name: is ${draft.name}, and must stay ${latest.name} in every version`,
      );
    }
    // Versions are ordered by time, so no two may share one.
    const now = new Date(Math.max(Date.now(), Date.parse(latest.created_at) + 1)).toISOString();
    const version = { ...draft, skill_id: id, created_at: now };
    const revised = { ...skill, latest_version_id: version.id, updated_at: now };
    return { outcome: version, statements: [replaceSkill(revised, revision), insertVersion(version)] };
  });
}

export async function deleteSkill(store: Store, id: string): Promise<void> {
  const statements: Statement[] = [
    scheduleArchiveDeletes("skill_id", id),
    ["DELETE FROM skills WHERE namespace = $namespace AND id = ? RETURNING id", id],
  ];
  const [, deleted] = await store.transact(statements);
  await sweepArchives(store);
  if (!deleted?.results.length) throw noSuchSkill(id);
}

/** The newest remaining version becomes the latest. */
export async function deleteSkillVersion(store: Store, skillId: string, id: string): Promise<void> {
  // `latest` is refused, since a retry would delete a second version.
  if (id === LATEST) throw new RequestError("invalid", "version: give the id of the version to delete, not latest");
  const { skill, revision } = await loadSkill(store, skillId);
  await getSkillVersion(store, skillId, id);
  const newest = await listSkillVersions(store, skillId, { limit: 2 });
  const latest = newest.data.find((other) => other.id !== id);
  if (!latest) throw new RequestError("invalid", `${id} is the only version of its skill. Delete the skill instead.`);
  const revised = { ...skill, latest_version_id: latest.id, updated_at: new Date().toISOString() };
  const removal: Statement = ["DELETE FROM skill_versions WHERE namespace = $namespace AND id = ?", id];
  await store.transact([replaceSkill(revised, revision), scheduleArchiveDeletes("id", id), removal]).catch((error) => {
    throw error instanceof WriteConflict
      ? new RequestError("unavailable", "Another request changed the skill. Try again.")
      : error;
  });
  await sweepArchives(store);
}
