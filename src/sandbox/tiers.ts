import { type Tier, TIERS } from "../core/config.ts";
import { messageOf, SandboxLost, StepFailed } from "../core/errors.ts";
import type {
  Abilities,
  Runner,
  SandboxHandle,
  SandboxPort,
  SandboxSpec,
  Snapshot,
  SnapshotPort,
} from "../core/ports/sandbox.ts";
import { LIMITS } from "../limits.ts";
import { within } from "../util/deadline.ts";

/** The gateway for the sandbox of that generation, which is its only route to the network. */
export type GatewayFor = (generation: number) => Fetcher;
/** The same gateway, as a function in the session's object. */
export type ServeRequest = (generation: number, request: Request) => Promise<Response>;

/** One tier's side of `SandboxPort`. */
export interface SandboxTier {
  readonly abilities: Abilities;
  readonly snapshots?: SnapshotPort | undefined;
  /** The tier has no sandbox when this is called. `signal` aborts when this one is no longer wanted. */
  start(generation: number, spec: SandboxSpec, signal: AbortSignal, snapshots: readonly Snapshot[]): Promise<void>;
  attach(generation: number, spec: SandboxSpec): Runner | null;
  destroy(): Promise<void>;
}

type Tiers = Record<Tier, SandboxTier | undefined> & { isolate: SandboxTier };

const HOW_TO_GET = {
  container: "Deploy Belay with containers, or run `belay dev --sandbox docker` where a Docker engine runs.",
  local: "Run `belay dev --sandbox local` on Linux with bubblewrap installed.",
  isolate: "",
};

/** Keeps a session to one sandbox, whatever its tier. */
export class TieredSandbox implements SandboxPort {
  readonly tiers: readonly [Tier, ...Tier[]];
  readonly #byName: Tiers;
  #starting: AbortController | undefined;

  constructor(byName: Tiers) {
    const [strongest = "isolate", ...weaker] = TIERS.filter((tier) => byName[tier] !== undefined);
    this.tiers = [strongest, ...weaker];
    this.#byName = byName;
  }

  abilitiesOf(tier: Tier | null): Abilities {
    return (this.#byName[tier ?? this.tiers[0]] ?? this.#byName.isolate).abilities;
  }

  snapshotsOf(tier: Tier): SnapshotPort | undefined {
    return this.#byName[tier]?.snapshots;
  }

  async start(generation: number, spec: SandboxSpec, snapshots: readonly Snapshot[] = []): Promise<SandboxHandle> {
    const name = spec.tier ?? this.tiers[0];
    const tier = this.#byName[name];
    if (tier === undefined) throw this.#missing(name);
    const ended = this.destroy();
    const starting = new AbortController();
    this.#starting = starting;
    await ended;
    try {
      const deadline = { what: "Its start", ms: LIMITS.sandboxStartMs, signal: starting.signal };
      await within(deadline, (signal) => tier.start(generation, spec, signal, snapshots));
      return { generation, tier: name };
    } catch (cause) {
      if (starting.signal.aborted) throw new SandboxLost("The sandbox was ended while it was starting.");
      await this.destroy();
      const retryable = !(cause instanceof StepFailed) || cause.retryable;
      throw new StepFailed(`The ${name} sandbox did not start. ${messageOf(cause)}`, { retryable, cause });
    }
  }

  attach(handle: SandboxHandle, spec: SandboxSpec): Runner | null {
    return this.#byName[handle.tier]?.attach(handle.generation, spec) ?? null;
  }

  /** A restarted object does not know which tier ran last, so it asks them all. */
  async destroy(): Promise<void> {
    this.#starting?.abort();
    const deadline = { what: "Ending the sandbox", ms: LIMITS.sandboxStopMs };
    await Promise.allSettled(this.tiers.map((name) => within(deadline, async () => this.#byName[name]?.destroy())));
  }

  #missing(name: Tier): StepFailed {
    const choices = `Or set the environment's belay.tier to one that this server has: ${this.tiers.join(", ")}.`;
    return new StepFailed(`This server has no ${name} tier. ${HOW_TO_GET[name]} ${choices}`, { retryable: false });
  }
}
