import type { SandboxPort } from "../core/ports/sandbox.ts";
import { IsolateTier } from "./isolate-tier.ts";
import { localMachine } from "./local/machine.ts";
import { TieredSandbox } from "./port.ts";
import { containerMachine } from "./resident/container-machine.ts";
import type { Machine } from "./resident/machine.ts";
import { packFiles } from "./resident/pack-files.ts";
import { ResidentTier } from "./resident/tier.ts";
import type { GatewayFor, ServeRequest } from "./tier.ts";

export interface SandboxBindings {
  /** `ctx.container` */
  container: Container | undefined;
  /** `env.LOCAL_SANDBOX` */
  local: Fetcher | undefined;
  sessionId: string;
  gateway: GatewayFor;
  serve: ServeRequest;
}

function residentTier(machine: Machine): ResidentTier {
  const { container, environment } = machine;
  // In production an exec inherits neither the directory nor the variables of the container's start.
  const exec: Container["exec"] = (command, options) =>
    container.exec(command, { ...options, cwd: "/", env: environment });
  return new ResidentTier(machine, packFiles(exec));
}

/** Does no I/O, so an object's constructor may call it. */
export function createSandbox({ container, local, sessionId, gateway, serve }: SandboxBindings): SandboxPort {
  return new TieredSandbox({
    container: container && residentTier(containerMachine(container, gateway)),
    local: local && residentTier(localMachine(local, sessionId)),
    isolate: new IsolateTier(serve),
  });
}
