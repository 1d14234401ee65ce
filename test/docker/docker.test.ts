import { readFileSync } from "node:fs";
import path from "node:path";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { prepareDocker } from "../../cli/dev/docker.ts";
import { startServer } from "../../cli/dev/server.ts";
import { dev, serveFixture, tempHome } from "../dev/home.ts";
import { bash, useBelay } from "../e2e/support.ts";
import { SITE, startSite } from "../egress/site.ts";
import { RemoteSandbox } from "../sandbox/remote-sandbox.ts";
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
    const programs = "git git-lfs gh node npm python python3 pip uv curl jq rg gcc g++ make /usr/bin/tini";
    const script = `for p in ${programs}; do $p --version >/dev/null; done; unzip -v >/dev/null; node -p process.version`;
    expect(await inImage(script)).toMatch(/^v2[4-9]\./);
  });

  test("the image can make a virtual environment and compile C", async () => {
    const script = `python3 -m venv v; v/bin/pip --version >/dev/null
      echo 'int main(void) { return 7; }' | gcc -xc -; ./a.out || echo "$PWD $?"`;
    expect(await inImage(script)).toBe("/workspace 7");
  });

  test("the image leaves room on the 2 GB disk of the smallest instance", async () => {
    const bytes = Number(output("docker", "image", "inspect", "--format={{.Size}}", (await prepareDocker()).image));
    console.log(`The image has ${Math.round(bytes / 1e6)} MB.`);
    expect(bytes).toBeLessThan(1.8e9);
  });

  test("its gh is one that GitHub still answers, and Rust and Go say why they cannot be had", async () => {
    const said = await inImage(`echo 'Acquire::Retries "0";' > /etc/apt/apt.conf.d/99-no-retries
      gh --version; cargo --version 2>&1 || go version 2>&1 || echo $?`);
    expect(Number(/^gh version 2\.(\d+)/.exec(said)[1])).toBeGreaterThanOrEqual(100);
    expect(said).toMatch(/cargo could not be installed.*go could not be installed.*allow package managers\.\n127$/s);
  });

  test("the image can write and read PDFs and spreadsheets", async () => {
    const script = `python - <<END
import docx, pandas, pypdf, reportlab.pdfgen.canvas as pdf
pandas.DataFrame({"n": [2, 5]}).to_excel("a.xlsx")
page = pdf.Canvas("a.pdf"); page.drawString(9, 9, f"sum {pandas.read_excel('a.xlsx').n.sum()}"); page.save()
END
pdftoppm -png a.pdf a; test -s a-1.png; pdftotext a.pdf -`;
    expect(await inImage(script)).toBe("sum 7");
  });

  test("git clones through a proxy that ends its answers with no close_notify, but not when one is cut", async () => {
    const proxy = readFileSync(new URL("abrupt-git.ts", import.meta.url), "utf8");
    const script = `cat > proxy.mts <<'END'\n${proxy}END
      openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem 2>/dev/null
      git init -q repo; head -c 1M /dev/urandom > repo/file
      (cd repo; git add .; git -c user.name=A -c user.email=a@example.test commit -qm One)
      node proxy.mts & until [ -e listening ]; do sleep 0.05; done
      export GIT_SSL_CAINFO=$PWD/cert.pem
      git clone -q https://localhost/whole/repo/.git whole; cmp repo/file whole/file
      git clone -q https://localhost/cut/repo/.git cut 2>/dev/null || echo refused`;
    expect(await inImage(script)).toBe("refused");
  });

  describe("a new container", () => {
    let site;
    const rig = useBelay("container", {
      settings: async () => ({ BELAY_EGRESS_HOSTS: JSON.stringify({ [SITE]: (site = await startSite()).url }) }),
    });
    afterAll(() => site.close());

    test("trusts the gateway with no variables, and gets a length with a compressed answer", async () => {
      const config = { type: "cloud", networking: { type: "limited", allowed_hosts: [SITE] } };
      const fetching = bash(`env -i curl -si --compressed https://${SITE}/gzip`);
      const session = await rig.open([fetching, { text: "done" }], { config });
      await session.turn();
      expect((await session.results())[0].text).toMatch(/content-length: 9\s.*unpacked/is);
    });

    test("checks out files in LFS, and leaves a pointer for one whose host is refused", async () => {
      const script = `set -e; git init -q origin; cd origin; git lfs track '*.bin' >/dev/null; echo large > a.bin
        git add .; git commit -qm One; cd ..; git clone -q "file://$PWD/origin" whole; cat whole/a.bin
        git -c lfs.url=https://closed.example.test/lfs clone -q "file://$PWD/origin" part 2>&1; head -1 part/a.bin`;
      const session = await rig.open([bash(script), { text: "done" }]);
      await session.turn();
      expect((await session.results())[0].text).toMatch(/^large\n.*a\.bin.*\nversion https:..git-lfs/s);
    });
  });

  test("a container that does not start says why", async () => {
    const entry = { main: path.join(import.meta.dirname, "no-node-worker.ts"), alias: {} };
    const server = await startServer({
      port: 0,
      state: path.join(tempHome(), "state"),
      tier: "container",
      settings: {},
      entry,
    });
    onTestFinished(() => server.close());
    await expect(new RemoteSandbox(server.url, "container").start()).rejects.toThrow(/code 127\. The image lacks Node/);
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
