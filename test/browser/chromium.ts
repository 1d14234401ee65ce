import { existsSync } from "node:fs";
import path from "node:path";
import { chromium } from "playwright-core";

/** The headless shell opens a page in a fraction of the time. */
const NAMES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];

function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  const found =
    process.env.CHROMIUM ?? NAMES.flatMap((name) => folders.map((f) => path.join(f, name))).find(existsSync);
  if (!found) throw new Error("These tests need Chromium. Install it, or name its program in CHROMIUM.");
  return found;
}

/** It can resolve no address but 127.0.0.1, and no name but those of previews, which lead there. */
export function launchChromium() {
  const args = [
    "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    // Without a GPU, its stand-in draws more slowly than plain software does.
    "--disable-gpu",
    // Otherwise each page also starts a spare renderer.
    "--renderer-process-limit=1",
  ];
  return chromium.launch({ executablePath: findChromium(), args });
}

export const PHONE = { viewport: { width: 390, height: 780 }, isMobile: true, hasTouch: true };
