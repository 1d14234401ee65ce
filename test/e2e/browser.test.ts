import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { PNG } from "pngjs";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { findBrowser } from "../../cli/local-sandbox/browser.ts";
import { available } from "../support/programs.ts";
import { testTiers } from "../support/server.ts";
import { bash, call, sessionHandle, until, useBelay } from "./support.ts";

const [SHOP, ACCOUNTS] = ["shop.example.test", "accounts.example.test"];

/** Logs in on one origin, by each of the means that sites use, and moves on to another. */
const LOGIN = `<title>Log in</title><input aria-label="User"><button>Enter</button><script>
document.querySelector("button").onclick = async () => {
  const user = document.querySelector("input").value;
  await fetch("/session?user=" + user);
  localStorage.token = user;
  const opening = indexedDB.open("auth");
  opening.onupgradeneeded = () => opening.result.createObjectStore("users").put(user, "me");
  opening.onsuccess = () => (location = "https://${SHOP}/");
};</script>`;

const ACCOUNT = `<script>
const opening = indexedDB.open("auth");
opening.onsuccess = () => {
  const reading = opening.result.transaction("users").objectStore("users").get("me");
  reading.onsuccess = () => document.body.insertAdjacentHTML("beforeend", "<p id=stored>" + [localStorage.token, reading.result]);
};</script>`;

const APP = `<title>App</title><body style="background: #f00">
<input aria-label="Name"><select><option>Tea<option>Coffee</select>
<button onclick="out.textContent = document.querySelector('input').value + ' wants ' + document.querySelector('select').value">Order</button>
<button onclick="out.textContent = confirm('Sure?')">Cancel</button>
<button onclick="missing()">Break</button>
<a href="data:text/plain,receipt" download="receipt.txt">Receipt</a> <a href="other.html" target="_blank">Other</a>
<p id="out"></p>`;

const SERVE = `python3 -m http.server 5173 --bind 127.0.0.1 &>/dev/null &
until curl -s localhost:5173 >/dev/null; do sleep 0.05; done`;

const hasBrowser = (tier) =>
  tier === "container" || (tier === "local" && available("a browser", findBrowser().problem));

describe.each(testTiers().filter(hasBrowser))("the browser on the %s tier", (tier) => {
  let hits = [];
  const site = createServer(({ url, headers }, response) => {
    hits.push(url);
    const [path, user] = url.split("?user=");
    response.setHeader("content-type", "text/html");
    if (user) response.setHeader("set-cookie", `user=${user}; Secure; HttpOnly`);
    response.end(
      { "/login": LOGIN, "/account": `<p>${headers.cookie}</p>${ACCOUNT}` }[path] ?? "<title>Shop</title>Hello",
    );
  });
  const rig = useBelay(tier, {
    async settings() {
      await once(site.listen(0, "127.0.0.1"), "listening");
      const url = `http://127.0.0.1:${site.address().port}`;
      return { BELAY_EGRESS_HOSTS: JSON.stringify({ [SHOP]: url, [ACCOUNTS]: url }) };
    },
  });
  beforeEach(() => void (hits = []));
  afterAll(() => site.close().closeAllConnections());

  const config = { type: "cloud", networking: { type: "limited", allowed_hosts: [SHOP, ACCOUNTS] } };
  const browse = (...commands: string[]) => bash(commands.map((command) => `belay-browser ${command}`).join(" && "));
  /** On a busy machine, what follows from a command is printed only by a later one. */
  const noticing = (command: string, notice: string) => `out=$(belay-browser ${command})
    until grep -q '${notice}' <<<"$out"; do out+=$'\n'$(belay-browser eval 0); done; echo "$out"`;
  const said = async (session) => (await session.results()).map(({ text }) => text.trim());
  const DONE = { text: "done" };

  test("an agent uses its own server's page, and sees a screenshot of it", async () => {
    const session = await rig.open([
      call("write", { file_path: "index.html", content: APP }),
      bash(`echo '<title>Second</title>Next' > other.html; ${SERVE}`),
      browse("open localhost:5173"),
      DONE,
      browse("fill e2 Ada", "type e2 ' L'", "select select Coffee", "click text=Order", "text '#out'"),
      DONE,
      browse("click text=Cancel", "text '#out'", "accept", "click text=Cancel", "text '#out'"),
      DONE,
      bash(noticing("click text=Break", "Uncaught")),
      bash(`${noticing("click text=Receipt", "Downloaded")}; cat /tmp/downloads/receipt.txt`),
      DONE,
      bash(`${noticing("click text=Other", "A new tab")}; belay-browser wait text=Next; belay-browser close`),
      DONE,
      bash("belay-browser click e99; belay-browser screenshot --full; belay-browser fly | head -1"),
      browse("resize 400 300", "screenshot app.png"),
      call("read", { file_path: "app.png" }),
      DONE,
    ]);
    for (let turns = 0; turns < 6; turns++) await session.turn();
    expect(JSON.stringify(rig.model.requests[0])).toContain("belay-browser help");
    expect((await said(session)).slice(2, -1)).toEqual(
      [
        /^App \(http:..localhost:5173.\)\n.*textbox "Name" \[ref=e2\]/s,
        /\nAda L wants Coffee$/,
        /said "Sure\?", and was dismissed.*\nfalse\n.*was accepted\.\ntrue$/s,
        /Uncaught ReferenceError: missing is not defined/,
        /Downloaded .tmp.downloads.receipt.txt\nreceipt$/,
        /A new tab has opened.*\nSecond .*\nApp /s,
        /^The page has no e99 now.*Usage: belay-browser screenshot \[FILE\].*There is no command fly/s,
        /Saved .workspace.app.png/,
      ].map((text) => expect.stringMatching(text)),
    );
    const { source } = (await session.results()).at(-1).content.find(({ type }) => type === "image");
    const { width, height, data } = PNG.sync.read(Buffer.from(source.data, "base64"));
    expect([width, height, ...data.subarray(-4)]).toEqual([400, 300, 255, 0, 0, 255]);
    expect(JSON.stringify(rig.model.requests.at(-1))).toContain(source.data);
  }, 300_000);

  test("it reaches only allowed sites, and asks for nothing else", async () => {
    const session = await rig.open([browse(`open ${SHOP}`), DONE, browse("open https://closed.example.test"), DONE], {
      config,
    });
    await session.turn();
    // The full Chromium has sent its first updates and checks by then.
    await sleep(3000);
    await session.turn();
    expect(await said(session)).toEqual(
      [/^Shop \(https:.*Hello/s, /Belay refused GET https:..closed.*status 403/s].map((text) =>
        expect.stringMatching(text),
      ),
    );
    const logged = async () => (await session.events("belay.egress")).flatMap(({ requests }) => requests);
    await until(async () => (await logged()).length >= 2);
    expect((await logged()).map(({ url }) => new URL(url).host)).toEqual([SHOP, "closed.example.test"]);
  });

  // Each case is slow, so the idle stop is tried only where it also takes a snapshot.
  test.each(tier === "container" ? ["a kill", "an idle stop"] : ["a kill"])(
    "a login survives %s, and no other session has it",
    async (loss) => {
      const session = await rig.open(
        [
          browse(`open ${ACCOUNTS}/login`, "fill input ada", "click button", "wait text=Hello"),
          DONE,
          browse("snapshot"),
          browse(`open ${ACCOUNTS}/account`, "wait '#stored'", "text"),
          DONE,
        ],
        { config, belay: loss === "a kill" ? {} : { idle_timeout_s: 1 } },
      );
      await session.turn();
      if (loss === "a kill") expect((await session.post("faults", { kill: "sandbox" })).status).toBe(202);
      else await until(async () => (await session.events("belay.sandbox_stopped")).length > 0);
      await session.turn();

      expect(await said(session)).toEqual(
        [/\nShop \(https:/, /No page is open/, /\nuser=ada\s+ada,ada$/].map((text) => expect.stringMatching(text)),
      );
      expect(await session.events("belay.sandbox_started")).toHaveLength(2);
      expect(hits).toEqual(["/login", "/session?user=ada", "/", "/account"]);
      if (loss !== "a kill") return;

      const at = (await session.events("agent.message")).at(-1).id;
      const fork = sessionHandle(rig.belay, (await (await session.post("fork", { at })).json()).id);
      const search = `grep -rl -e '"ada"' -e users ~ /tmp /var/lib/belay`;
      const replies = [bash(`${search}; belay-browser open ${ACCOUNTS}/account`), DONE];
      rig.model.script = () => replies.shift();
      await fork.turn();
      expect((await said(fork)).at(-1)).toMatch(/^Untitled.*: undefined.*another session's/s);
    },
  );
});
