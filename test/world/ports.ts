// The servers of a fake sandbox. Each adds the path of a POST to the ledger file, and answers a GET with that file.

import { SHELL_STATE_ROOT, WORKSPACE_ROOT } from "../../src/sandbox/workspace/roots.ts";
import { sleep } from "./time.ts";

const LEDGER = `${WORKSPACE_ROOT}/ledger`;
export const serviceFile = (port) => `${SHELL_STATE_ROOT}/service-${port}`;

export class FakePorts {
  readonly open = new Set<number>();
  /** The writes that its servers have carried out. */
  readonly taken: string[] = [];

  readonly box;

  constructor(box) {
    this.box = box;
  }

  /** Stands for `belay-preview`. A service whose command is `die` kills each later sandbox. */
  async command([first, ...rest]: string[], offer: (url: string) => Promise<unknown>) {
    const { box } = this;
    if (first !== "--restart") {
      await box.write(serviceFile(first), rest.join(" "));
      this.open.add(Number(first));
      await offer(`http://belay.internal/previews/offer?port=${first}&service=true`);
      return;
    }
    await sleep(300);
    for (const port of rest) {
      const command = box.read(serviceFile(port)) ?? null;
      if (command === "die") this.box.end();
      if (command !== null) this.open.add(Number(port));
    }
  }

  listens = (port: number) => this.box.whileAlive(async () => this.open.has(port));

  relay = (port: number, request: Request) => this.box.whileAlive(() => this.#serve(port, request)).catch(() => null);

  /** `?before=MS&after=MS` are the times that a write takes on each side of its change. */
  async #serve(port: number, { method, url }: Request) {
    const { box } = this;
    const { life } = box;
    const { pathname, searchParams } = new URL(url);
    const pause = async (name: string) => {
      await sleep(Number(searchParams.get(name)), life.signal);
      if (!this.open.has(port)) throw new Error("The server has ended.");
    };
    await pause("before");
    if (method === "POST") {
      await box.append(LEDGER, `${pathname.slice(1)}\n`);
      this.taken.push(pathname.slice(1));
    }
    await pause("after");
    const text = box.read(LEDGER) ?? "";
    return new Response(text, { headers: { "content-length": String(text.length) } });
  }
}
