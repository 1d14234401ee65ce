import { DurableObject } from "cloudflare:workers";
export class Session extends DurableObject {}
export default { fetch: (): Response => new Response("ok") };
