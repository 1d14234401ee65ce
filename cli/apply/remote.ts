// The server's side: what it has, and the requests that change that.
import { LIMITS } from "../../src/limits.ts";
import type { Api } from "../client/api.ts";
import { digestOf } from "./digest.ts";
import { FORMATS, type Kind, routeOf } from "./kinds.ts";
import type { Source } from "./project.ts";
import { withSecrets } from "./secrets.ts";
import { settableIn, withNulls } from "./shape.ts";
import { archiveDigest, type SkillFolder } from "./skill.ts";
import type { Body } from "./tree.ts";

/** A resource of any kind. */
export interface Remote extends Body {
  type: Kind;
  id: string;
  name?: string;
  display_name?: string;
  version?: number;
  latest_version_id?: string;
  metadata?: Record<string, string>;
  archived_at?: string | null;
  /** Of a trigger. Only the answer that creates it has the secret. */
  url?: string;
  secret?: string | null;
}

export const versionOf = (remote: Remote): unknown => remote.version ?? remote.latest_version_id;

/** Changes when someone edits the resource, and not when a schedule runs or is paused. */
export function stampOf(remote: Remote): string {
  return digestOf(remote.type === "skill" ? versionOf(remote) : settableIn(remote, FORMATS[remote.type].schema));
}

/** By id, newest first within each kind. */
export async function listRemotes(api: Api, kinds: Kind[]): Promise<Map<string, Remote>> {
  const remotes = new Map<string, Remote>();
  for (const kind of new Set(kinds)) {
    for await (const remote of api.list<Remote>(routeOf(kind), kind === "skill" ? {} : { include_archived: true })) {
      remotes.set(remote.id, remote);
      if (remotes.size > LIMITS.applyResources)
        throw new Error(`The server has over ${LIMITS.applyResources} resources.`);
    }
  }
  return remotes;
}

type Post = (route: string, body: Body | FormData) => Promise<Remote>;

async function sendSkill(api: Api, post: Post, skill: SkillFolder, remote?: Remote): Promise<Remote> {
  const form = new FormData();
  for (const { path, bytes } of skill.files) form.append("files[]", new Blob([new Uint8Array(bytes)]), path);
  if (!remote) {
    form.append("display_name", skill.name);
    return post("/v1/skills", form);
  }
  // Every upload makes a version, and a run that was killed may have made this one.
  const versions = `/v1/skills/${remote.id}/versions`;
  const latest = await api.call(async () =>
    (await api.sdk.get(`${versions}/latest/content`).asResponse()).arrayBuffer(),
  );
  if (archiveDigest(new Uint8Array(latest)) === skill.digest) return remote;
  return { ...remote, latest_version_id: (await post(versions, form)).id };
}

/** An update that leaves the resource as if it had been made from `body`. */
function replacement(kind: Exclude<Kind, "skill">, body: Body, remote: Remote): Body {
  const dropped = Object.fromEntries(Object.keys(remote.metadata ?? {}).map((key) => [key, null]));
  // A bare name would keep the old effort.
  const model = typeof body.model === "string" ? { id: body.model } : body.model;
  const filled = withNulls({ ...body, model }, FORMATS[kind].schema);
  if (kind === "trigger") return withSecrets(filled);
  return { ...filled, metadata: { ...dropped, ...(body.metadata as object | null) }, version: remote.version };
}

/** Creates the resource, or updates `remote`. With the same `nonce`, a request that is still under way is not doubled. */
export function send(api: Api, source: Source, body: Body, remote: Remote | undefined, nonce: string): Promise<Remote> {
  const headers = { "Idempotency-Key": `${nonce}-${digestOf([JSON.stringify(body), remote?.updated_at])}` };
  const post: Post = (route, content) => api.call(() => api.sdk.post<Remote>(route, { body: content, headers }));
  if (source.kind === "skill") return sendSkill(api, post, source, remote);
  if (!remote) return post(routeOf(source.kind), source.kind === "trigger" ? withSecrets(body) : body);
  return post(`${routeOf(source.kind)}/${remote.id}`, replacement(source.kind, body, remote));
}

/** A skill cannot be archived. */
export async function remove(api: Api, { type, id }: Remote): Promise<void> {
  await api.call((once) =>
    type === "skill" ? api.sdk.delete(`/v1/skills/${id}`) : api.sdk.post(`${routeOf(type)}/${id}/archive`, once),
  );
}
