import type { Context } from "hono";
import { messageOf } from "../../core/ports/faults.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { ApiEnv } from "../router.ts";

export function publicFailure(error: unknown, c: Context<ApiEnv>): ApiError {
  if (error instanceof ApiError) return error;
  console.error(JSON.stringify({ level: "error", request_id: c.get("requestId"), message: messageOf(error) }));
  return new ApiError(500, `Internal error. The server's log has it as ${c.get("requestId")}.`);
}
