import type { Env } from "../env.ts";
import { Library } from "../files/library.ts";
import { Uploads } from "../files/uploads.ts";
import { sessionObject } from "./client.ts";

export function libraryOf(env: Env): Library {
  return new Library(new Uploads(env.DB, env.BUCKET), (id) => sessionObject(env, id));
}
