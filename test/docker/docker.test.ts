import { describe, expect, test } from "vitest";
import { prepareDocker } from "../../cli/dev/docker.ts";
import { dev, serveFixture, tempHome } from "../dev/home.ts";
import { testTiers } from "../support/server.ts";
import { output } from "./commands.ts";

/** An object's container and its sidecar. */
function containersOf(objectId: string): string[] {
  return output("docker", "ps", "--all", "--quiet", `--filter=name=${objectId}`).split("\n").filter(Boolean);
}

describe.runIf(testTiers().includes("container"))("the container tier", () => {
  const inImage = async (script: string) =>
    output("docker", "run", "--rm", "--network=none", (await prepareDocker()).image, "bash", "-ec", script);

  test("the image has its programs, and they run", async () => {
    const programs = "git gh node npm python python3 pip curl jq rg gcc g++ make /usr/bin/tini";
    const script = `for p in ${programs}; do $p --version >/dev/null; done; unzip -v >/dev/null; node -p process.version`;
    expect(await inImage(script)).toMatch(/^v2[4-9]\./);
  });

  test("the image can make a virtual environment and compile C", async () => {
    const script = `python3 -m venv v; v/bin/pip --version >/dev/null
      echo 'int main(void) { return 7; }' | gcc -xc -; ./a.out || echo "$PWD $?"`;
    expect(await inImage(script)).toBe("/workspace 7");
  });

  test("belay dev picks Docker when an engine works", async () => {
    const server = dev(tempHome(), ["--port", "0"]);
    await server.listening();
    await expect.poll(() => server.output).toMatch(/Sandbox +container/);
  });

  test("a start removes the containers that a killed server left, and a stop removes its own", async () => {
    const home = tempHome();
    const neighbour = await serveFixture(home, "other", "container");
    const killed = await serveFixture(home, "state", "container");
    const neighbours = await neighbour.get("/container?name=neighbour");
    const left = await killed.get("/container?name=left");
    expect(left.answer).toBe("container saw /hello");

    await killed.kill();
    expect(containersOf(left.id)).toHaveLength(2);
    const next = await serveFixture(home, "state", "container");
    expect(containersOf(left.id)).toEqual([]);
    expect(containersOf(neighbours.id)).toHaveLength(2);

    await next.get("/container?name=left");
    for (const server of [next, neighbour]) {
      server.child.kill("SIGTERM");
      expect(await server.exited).toBe(0);
    }
    expect([...containersOf(left.id), ...containersOf(neighbours.id)]).toEqual([]);
  }, 180_000);
});
