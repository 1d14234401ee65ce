import { type Machine, sandboxEnvironment } from "../resident/machine.ts";
import { RUNNER_PATH } from "../resident/wire.ts";
import { LocalContainer } from "./local-container.ts";
import { LOCAL_HOME } from "./wire.ts";

/** A local sandbox shares the host's processors and memory, so it has no instance size. */
export function localMachine(host: Fetcher, sessionId: string): Machine {
  const container = new LocalContainer(host, sessionId);
  const environment = sandboxEnvironment(LOCAL_HOME);
  return {
    container,
    environment,
    boot: () => container.start({ entrypoint: [RUNNER_PATH], env: environment }),
  };
}
