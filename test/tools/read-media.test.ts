import jpeg from "jpeg-js";
import { PNG } from "pngjs";
import { describe, expect, test } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { bash, calls, say } from "../world/model.ts";
import { World } from "../world/world.ts";
import { RUNNERS } from "./runners.ts";

/** Red on the left. On the right, transparent black. */
function picture(width: number, height: number) {
  const png = new PNG({ width, height });
  for (let at = 0; at < width * height; at++) if (at % width < width / 2) png.data.set([255, 0, 0, 255], at * 4);
  return png;
}
const pdfOf = (pages: number) => `%PDF-1.4\n${"1 0 obj<</Type/Page>>endobj\n".repeat(pages)}%%EOF\n`;

describe.each(RUNNERS)("read on the $name runner", ({ name, open }) => {
  async function read(f: string | Uint8Array) {
    const box = await open();
    await box.put({ f });
    const result = await box.call("read", { file_path: "f" });
    return { ...result, bytes: Buffer.from(result.content[0].data ?? "", "base64") };
  }

  test("scales a wide PNG down, and says so", async () => {
    const { bytes, text } = await read(PNG.sync.write(picture(3000, 30)));
    expect(text).toBe("[The image has 3000x30 pixels, and is shown at 2000x20.]");
    const { width, height, data } = PNG.sync.read(bytes);
    expect([width, height]).toEqual([2000, 20]);
    expect([...data.subarray(999 * 4, 1001 * 4)]).toEqual([255, 0, 0, 255, 255, 255, 255, 255]);
  });

  test("scales a tall JPEG down, and keeps which way is up", async () => {
    const exifBuffer = Buffer.from("\0MM orientation");
    const { bytes } = await read(jpeg.encode(Object.assign(picture(40, 4000), { exifBuffer })).data);
    expect(jpeg.decode(bytes)).toMatchObject({ width: 20, height: 2000 });
    expect(bytes.includes(exifBuffer)).toBe(true);
  });

  test("unpacks no image with too many pixels", async () => {
    const png = PNG.sync.write(picture(1, 1));
    png.writeUInt32BE(LIMITS.scaledImagePixels + 1, 16);
    expect((await read(png)).text).toMatch(/is 25000001x1 pixels, too many/);
  });

  test.each([
    ["gif", "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==", 6, 3000],
    ["webp", "UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==", 21, 2999],
  ])("says why it cannot scale a %s, and what to do", async (format, base64, widthAt, width) => {
    const image = Buffer.from(base64, "base64");
    image.writeUInt16LE(width, widthAt);
    const { text } = await read(image);
    expect(text).toMatch(new RegExp(`3000x1 pixels, and read scales only .* not this image/${format}`));
    expect(text).toMatch(name.includes("isolate") ? /Ask the user/ : /\npython3 -c '.*' '\S+\/f' \S+\.png$/);
  });

  test("shows a PDF, unless a provider would refuse it", async () => {
    expect((await read(pdfOf(2))).content).toEqual([
      { type: "document", mediaType: "application/pdf", data: btoa(pdfOf(2)) },
    ]);
    expect(await read(pdfOf(LIMITS.readPdfPages + 1))).toMatchObject({
      isError: true,
      text: expect.stringContaining("31 pages"),
    });
    expect(await read(pdfOf(1).slice(0, -6))).toMatchObject({
      isError: true,
      text: expect.stringContaining("damaged"),
    });
  });
});

test("a PDF that read shows reaches the model", async () => {
  const world = new World();
  const session = await world.open([bash("echo"), say("ready"), calls(["read", { file_path: "a" }])]);
  await session.turn();
  session.host.sandbox.box.disk.writeFile("/workspace/a", pdfOf(1));
  await session.turn();
  const [{ content }] = world.model.requests.at(-1).messages.at(-1).results;
  expect(content).toMatchObject([{ type: "document", mediaType: "application/pdf" }]);
});
