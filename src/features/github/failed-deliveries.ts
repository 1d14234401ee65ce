// GitHub sends each event once. It keeps those that failed for three days, and the App can read them there.

import { z } from "zod";
import { nullIfMissing } from "../../core/errors.ts";
import type { GitHubApi } from "./api.ts";
import { isRelevant } from "./events.ts";

/** Pages of 100 failures that one look reads. Older ones are passed over. */
const MOST_PAGES = 50;

const Attempt = z.object({
  id: z.union([z.int(), z.string().regex(/^\d+$/)]),
  delivered_at: z.iso.datetime({ offset: true }).transform((text) => Date.parse(text)),
  /** 0 if there was no answer. */
  status_code: z.int(),
  event: z.string(),
  action: z.string().nullable(),
});

const Details = z.object({ url: z.string().optional(), request: z.object({ payload: z.unknown() }) });

export interface FailedDelivery {
  sentAt: number;
  url: string | undefined;
  event: string;
  payload: unknown;
}

/** Those from `since` on that may be meant for the agent, oldest first. `api` acts as the App. */
export async function* failedDeliveries(api: GitHubApi, since: number): AsyncGenerator<FailedDelivery> {
  const attempts: z.output<typeof Attempt>[] = [];
  let pages = 0;
  for await (const page of api.pages("/app/hook/deliveries?per_page=100&status=failure", z.array(Attempt))) {
    const recent = page.filter(({ delivered_at }) => delivered_at >= since);
    attempts.push(...recent);
    if (recent.length < page.length || ++pages === MOST_PAGES) break;
  }
  for (const { id, delivered_at, status_code, event, action } of attempts.reverse()) {
    // An older Enterprise Server ignores the filter on the status.
    if ((status_code >= 200 && status_code < 300) || !isRelevant(event, action)) continue;
    const details = await api.get(`/app/hook/deliveries/${id}`, Details).catch(nullIfMissing);
    if (details) yield { sentAt: delivered_at, url: details.url, event, payload: details.request.payload };
  }
}
