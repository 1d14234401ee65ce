import { execFile } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { publicInternet, startRuntime } from "../../cli/dev/runtime.ts";
import { startServer } from "../../cli/dev/server.ts";
import { Authority } from "../../cli/local-sandbox/egress/authority.ts";

async function listen(handler): Promise<number> {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

test.each([
  ["a.test", "DNS:a.test"],
  [`${"long.".repeat(48)}test`, `DNS:${"long.".repeat(48)}test`],
  ["192.0.2.1", "IP Address:192.0.2.1"],
  ["[2001:db8::a:1]", "IP Address:2001:DB8:0:0:0:0:A:1"],
])("the authority signs for one host, and gives no power to sign (%#)", (host, altName) => {
  const authority = new Authority();
  const root = new X509Certificate(authority.certificate);
  const leaf = new X509Certificate(authority.issue(host).cert);
  expect([root.ca, leaf.ca, leaf.checkIssued(root), leaf.verify(root.publicKey)]).toEqual([true, false, true, true]);
  expect(leaf.subjectAltName).toBe(altName);
});

test("under belay dev, a host that is not mapped cannot lead to this machine, by address or by name", async () => {
  let hits = 0;
  const port = await listen((_, response) => response.end(`hit ${++hits}`));
  const script = `export default { async fetch(_, env) {
    const ask = (way, host = "127.0.0.1") => way.fetch("http://" + host + ":${port}/").then((response) => response.text(), () => "refused");
    return Response.json([await ask(env.PUBLIC_INTERNET), await ask(env.PUBLIC_INTERNET, "localhost"), await ask(globalThis)]);
  } }`;
  const serviceBindings = { PUBLIC_INTERNET: publicInternet() };
  await using runtime = await startRuntime({ script, modules: true, compatibilityDate: "2026-12-01", serviceBindings });
  expect(await (await fetch(runtime.url)).json()).toEqual(["refused", "refused", "hit 1"]);
});

test("belay dev does not start with a faulty BELAY_EGRESS_HOSTS", async () => {
  await expect(startServer({ settings: { BELAY_EGRESS_HOSTS: "a.test" } })).rejects.toThrow(/BELAY_EGRESS_HOSTS/);
});

test.runIf(process.platform === "linux").each([
  [(response) => response.writeHead(503, { "content-length": 12 }).end("R2 is down.\n"), "R2 is down."],
  [(response) => response.end(), "The gateway answered 200."],
  [(response) => response.destroy(), "The gateway did not answer, so the checkpoint may not be durable."],
])("belay-checkpoint fails, with the cause, unless the checkpoint is confirmed (%#)", async (answer, cause) => {
  const port = await listen((_, response) => answer(response));
  const script = readFileSync("container/belay-checkpoint", "utf8").replace(
    /^address=.*\n.*/m,
    `address=127.0.0.1/${port}`,
  );
  expect(script).not.toContain("belay.internal/80");
  const failure = await promisify(execFile)("bash", ["-c", script]).catch((error) => error);
  expect(failure).toMatchObject({ code: 1, stderr: expect.stringContaining(`belay-checkpoint: ${cause}\n`) });
});
