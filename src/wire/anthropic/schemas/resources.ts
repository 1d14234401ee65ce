import { z } from "zod";
import { RepositoryToken } from "../../../features/repositories/schemas.ts";
import { namedObject, namedStrictObject, otherVariants } from "../../../store/fields.ts";
import { pageOf } from "../../../store/paging.ts";
import { FileResourceParams, SessionResource } from "../../planning/schemas.ts";

export const ResourcePage = pageOf(SessionResource, "ResourcePage");
export type ResourcePage = z.infer<typeof ResourcePage>;

export const ResourceAdd = z.discriminatedUnion(
  "type",
  [FileResourceParams],
  otherVariants("only a file can be added to a session that exists"),
);

export const ResourceUpdate = namedStrictObject("ResourceUpdate", { authorization_token: RepositoryToken });

export const DeletedResource = namedObject("DeletedResource", {
  type: z.literal("session_resource_deleted"),
  id: z.string(),
  session_resource_id: z.string(),
});
