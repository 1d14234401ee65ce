import { expect, it, onTestFinished } from "vitest";
import { bash, useBelay } from "../e2e/support.ts";
import { serveChat } from "../examples/run.ts";
import { launchChromium } from "./chromium.ts";
import { expectSoon, press } from "./support.ts";

const rig = useBelay("isolate");

it("the browser-chat example shows each line once, as text, across a kill and a reload", async () => {
  rig.model.script = [bash("printf '<b>hi</b>'"), { text: "First." }, { text: "Second." }];
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error));
  const lines = () => page.getByRole("listitem").allTextContents();
  async function say(text: string) {
    await page.getByLabel("Message").fill(text);
    await press(page, "Send");
  }

  await page.goto(await serveChat(rig));
  await say("One");
  const first = ["You: One", "Tool: <b>hi</b>", "Agent: First."];
  await expectSoon(lines).toEqual(first);

  await rig.belay.restart();
  await say("Two");
  const all = [...first, "You: Two", "Agent: Second."];
  await expectSoon(lines).toEqual(all);
  await page.reload();
  await expectSoon(lines).toEqual(all);
  expect(faults).toEqual([]);
}, 180_000);
