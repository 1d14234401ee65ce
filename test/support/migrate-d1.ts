// Not a setup file: `cloudflare:test` loads the whole Worker, which takes seconds that some tests need not spend.
import { applyD1Migrations } from "cloudflare:test";
import { env } from "cloudflare:workers";

await applyD1Migrations(env.DB, env.D1_MIGRATIONS);
