import { LIMITS } from "../../limits.ts";
import type { OutboundRequest } from "../../protocol/egress.ts";

/** The first few different refusals, each as a line for the model. */
export function withRefusals(untold: readonly string[], requests: readonly OutboundRequest[]): string[] {
  const lines = requests.flatMap(({ method, url, refusal }) =>
    refusal === null ? [] : [`${method} ${url}: ${refusal}`],
  );
  return [...new Set([...untold, ...lines])].slice(0, LIMITS.listedRefusals);
}
