import type { Runner, SandboxSpec } from "../../core/ports/sandbox.ts";
import { LIMITS } from "../../limits.ts";
import type { SandboxTier } from "../tier.ts";
import { RunnerChannel } from "./channel.ts";
import { createRunnerClient } from "./client.ts";
import type { Machine } from "./machine.ts";
import type { PackFiles } from "./transfer.ts";

/** A sandbox with a resident runner, which outlives the object. Serves the container tier and the local tier. */
export class ResidentTier implements SandboxTier {
  readonly #machine: Machine;
  readonly #files: PackFiles;
  /** The newest generation that this instance of the object has heard of. */
  #channel: RunnerChannel | undefined;
  #hasInactivityTimeout = false;

  constructor(machine: Machine, files: PackFiles) {
    this.#machine = machine;
    this.#files = files;
  }

  async start(generation: number, spec: SandboxSpec, signal: AbortSignal): Promise<void> {
    const channel = new RunnerChannel(this.#machine.container, generation);
    this.#channel = channel;
    await this.#machine.boot(generation, spec, signal);
    await channel.claim(signal);
    await this.#setInactivityTimeout(spec);
  }

  attach(generation: number, spec: SandboxSpec): Runner | null {
    if (!this.#machine.container.running) return null;
    if (this.#channel === undefined || this.#channel.generation < generation) {
      this.#channel = new RunnerChannel(this.#machine.container, generation);
    }
    if (this.#channel.generation !== generation || this.#channel.closed) return null;
    // A restart of the object clears the timeout. If setting it fails, the next attach tries again.
    if (!this.#hasInactivityTimeout) this.#setInactivityTimeout(spec).catch(() => (this.#hasInactivityTimeout = false));
    return createRunnerClient(this.#channel, this.#files);
  }

  async destroy(): Promise<void> {
    this.#channel?.close("The sandbox has ended.");
    await this.#machine.container.destroy();
  }

  async #setInactivityTimeout({ idleTimeoutMs }: SandboxSpec): Promise<void> {
    this.#hasInactivityTimeout = true;
    await this.#machine.container.setInactivityTimeout(idleTimeoutMs + LIMITS.abandonedSandboxMs);
  }
}
