// A person's browser reaches a port of the sandbox. `serve.ts` runs in the Worker, and `visits.ts` in the session's object.

import { RequestError } from "../../core/errors.ts";
import type { SetupTask } from "../../core/feature.ts";
import type { Author } from "../../core/log/records.ts";
import type { SessionState } from "../../core/log/state.ts";
import { environmentTask } from "../../core/policy/setup.ts";
import { LIMITS } from "../../limits.ts";
import type { Services, SessionFeature } from "../../runtime/parts.ts";
import { repeatable } from "../../runtime/rpc.ts";
import { Port, type PreviewOffer } from "./schemas.ts";
import { foldPreviews, PREVIEW_RECORDS, previewsOf, SERVICES_TASK } from "./state.ts";

const ABOUT_PREVIEWS = `To let the user open a web server in their browser, start it with \`belay-preview PORT COMMAND\`, \
which returns once it listens, and starts it again in each new sandbox. The user is then offered a link.`;

const SERVICES_SKIPPED = "The last sandboxes died while they started the services, so this one has not started them.";

/** Services that kill each sandbox are left out of one, in which the agent can mend or stop them. */
function startServices(state: SessionState): (SetupTask & { isWork: true })[] {
  const { offers, lostStarts } = previewsOf(state);
  const ports = offers
    .filter(({ isService, generation }) => isService && generation !== state.sandbox.generation)
    .map(({ port }) => port);
  if (ports.length === 0) return [];
  const script =
    lostStarts > LIMITS.callReruns ? `echo ${SERVICES_SKIPPED}; false` : `belay-preview --restart ${ports.join(" ")}`;
  return [{ ...environmentTask(SERVICES_TASK, script, "A service of belay-preview did not start."), isWork: true }];
}

/** The port that a sandbox wants to offer or withdraw. */
function portToChange({ log }: Services, params: Record<string, string>): number {
  const { data: port, error } = Port.safeParse(Number(params.port));
  if (port === undefined) throw new RequestError("invalid", `The port is not valid: ${error.issues[0]?.message}.`);
  if (previewsOf(log.state).changes < LIMITS.previewChanges) return port;
  throw new RequestError(
    "invalid",
    `This sandbox has changed its previews ${LIMITS.previewChanges} times, which is the limit.`,
  );
}

function offer(session: Services, params: Record<string, string>): void {
  const port = portToChange(session, params);
  const others = previewsOf(session.log.state).offers.filter((other) => other.port !== port);
  if (others.length >= LIMITS.previewOffers) {
    throw new RequestError("invalid", `${LIMITS.previewOffers} ports are on offer, which is the limit. Stop one.`);
  }
  session.log.append([{ type: "preview.offered", port, isService: params.service === "true" }]);
}

function withdraw(session: Services, params: Record<string, string>): void {
  const port = portToChange(session, params);
  const { offers } = previewsOf(session.log.state);
  if (offers.some((other) => other.port === port)) session.log.append([{ type: "preview.withdrawn", port }]);
}

export const previews: SessionFeature = {
  records: PREVIEW_RECORDS,
  fold: foldPreviews,
  prompt: (_agent, _session, { servesPorts }) => (servesPorts ? { aboutShell: ABOUT_PREVIEWS } : {}),
  ownRoutes: { "previews/offer": offer, "previews/withdraw": withdraw },
  afterSetup: startServices,
  mayWake(state) {
    const { hasLinks, isStopped } = previewsOf(state);
    return hasLinks && !isStopped && !state.deleted && state.archivedAt === null;
  },
};

export const PREVIEW_METHODS = {
  listPreviews: repeatable(({ log }): PreviewOffer[] =>
    previewsOf(log.state).offers.map(({ port, isService }) => ({ port, service: isService })),
  ),

  /** Throws if no link to this session could work. */
  checkPreviews: repeatable(({ log, sandbox }) => {
    const { archivedAt, config } = log.state;
    if (archivedAt !== null) throw new RequestError("conflict", "The session is archived, so it runs no server.");
    const tier = config.environment.settings.tier ?? sandbox.tiers[0];
    if (!sandbox.abilitiesOf(tier).servesPorts) {
      const cure = "A preview needs the container or the local tier.";
      throw new RequestError("invalid", `On this server, the ${tier} tier serves no ports. ${cure}`);
    }
  }),

  linkPreview: repeatable(({ log }, link: { port: number; expiresAt: number; by: Author }) => {
    log.append([{ type: "preview.linked", ...link }]);
  }),
};
