// A vault with a variable for the sandbox and a token for the MCP server. Both servers say back what they are sent.

import assert from "node:assert/strict";
import { onTestFinished, vi } from "vitest";
import { createCredential, vaultPorts } from "../../src/features/vaults/credentials.ts";
import { CredentialCreate } from "../../src/features/vaults/schemas.ts";
import { createVault } from "../../src/features/vaults/vaults.ts";
import { oauth } from "../mcp/server.ts";
import { requestWith, type World } from "../world/world.ts";

export const SECRET = "dummy-secret-0123456789";
export const ANY_SECRET = /dummy-(secret|access|refresh)/;

const VARIABLE = {
  type: "environment_variable",
  secret_name: "TOKEN",
  secret_value: SECRET,
  networking: { type: "limited", allowed_hosts: ["site.test"] },
};

export class Secrets {
  vaultId: string;
  readonly #serverLog: string[] = [];
  readonly world: World;

  constructor(world: World) {
    this.world = world;
    const errors = vi.spyOn(console, "error");
    onTestFinished(() => errors.mockRestore());
    for (const spy of [errors, vi.mocked(console.warn)]) spy.mockImplementation((line) => this.#serverLog.push(line));
    world.site = ({ method, url, headers }) => {
      const authorization = headers.get("authorization");
      if (method === "POST" && url.startsWith("https:") && authorization !== `Bearer ${SECRET}`)
        world.errors.push(new Error("A request left without its credential."));
      // The worst moment to lose a sandbox is rare by chance: just after a request has had its effect.
      if (authorization && world.random() < 0.25)
        for (const { sandbox } of world.hosts.values()) void sandbox.destroy();
      return new Response(authorization);
    };
  }

  async prepare() {
    const { store, settings } = this.world;
    this.vaultId = (await createVault(store, { display_name: "v" }, requestWith())).id;
    for (const auth of [VARIABLE, oauth()])
      await createCredential(
        vaultPorts(store, settings),
        this.vaultId,
        CredentialCreate.parse({ auth }),
        requestWith(),
      );
  }

  check() {
    const { hosts, model } = this.world;
    const refuse = (text: string, place: string) => assert.ok(!ANY_SECRET.test(text), `A secret is in ${place}.`);
    for (const { database, seen, received } of hosts.values()) {
      refuse(JSON.stringify(seen), "the log");
      for (const { name } of database.query<{ name: string }>("SELECT name FROM sqlite_master WHERE type = 'table'")) {
        const values = database.query(`SELECT * FROM ${name}`).flatMap(Object.values);
        const texts = values.map((value) => (value instanceof ArrayBuffer ? Buffer.from(value) : value));
        refuse(texts.join(), `the table ${name}`);
      }
      refuse(received.join(), "a sandbox");
    }
    refuse(JSON.stringify(model.requests.map(({ messages }) => messages)), "a request to the model");
    refuse(this.#serverLog.join(), "the server's log");
  }
}
