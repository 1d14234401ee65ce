import { describe, expect, test } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { RUNNERS } from "./runners.ts";

const base64 = (text: string) => Buffer.from(text, "base64");
const hex = (text: string) => Buffer.from(text.replaceAll(" ", ""), "hex");

/** One pixel each. The JPEG has only the segments that give its size. */
const IMAGES = {
  "image/png": base64(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==",
  ),
  "image/gif": base64("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAICRAEAOw=="),
  "image/webp": base64("UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA=="),
  "image/jpeg": hex("ffd8 ffe0 0004 0000 ffc0 000b 08 0001 0001 01 011100 ffd9"),
};

describe.each(RUNNERS)("read on the $name runner", ({ open }) => {
  test.each([
    [undefined, "     1\ta\n     2\t\n     3\tc"],
    [[], "     1\ta\n     2\t\n     3\tc"],
    [[2, 2], "     2\t"],
    [[3, 99], "     3\tc"],
    [[2, -1], "     2\t\n     3\tc"],
    [[3, 0], "     3\tc"],
    [[0, 1], "     1\ta"],
  ])("shows the range %j", async (view_range, shown) => {
    const box = await open();
    await box.put({ f: "a\r\n\nc" });
    expect(await box.ok("read", { file_path: "f", view_range })).toBe(shown);
  });

  test("following its notes gives every line of a long file once", async () => {
    const box = await open();
    const lines = Array.from({ length: 5000 }, (_, i) => `é${"😀".repeat(i < 2500 ? 0 : 20)}${i}`);
    await box.put({ f: lines.join("\n") });
    const seen: string[] = [];
    for (let range = "[1, 0]"; range;) {
      const [body, note] = (await box.ok("read", { file_path: "f", view_range: JSON.parse(range) })).split("\n[");
      seen.push(...body.split("\n").map((line) => line.split("\t")[1]));
      range = /view_range (\[.*?])/.exec(note ?? "")?.[1] ?? "";
    }
    expect(seen).toEqual(lines);
  });

  test("cuts a long line, and says so", async () => {
    const box = await open();
    await box.put({ f: `${"x".repeat(200_000)}\nnext` });
    const lines = (await box.ok("read", { file_path: "f" })).split("\n");
    expect(lines).toEqual([
      `     1\t${"x".repeat(LIMITS.readLineChars)}…`,
      "     2\tnext",
      expect.stringMatching(/cut/),
    ]);
  });

  test("says why there is nothing to show", async () => {
    const box = await open();
    await box.put({ empty: "", "d/two": "a\nb\n", binary: "a\0b" });
    expect(await box.ok("read", { file_path: "empty" })).toBe("[The file is empty.]");
    expect(await box.error("read", { file_path: "d/two", view_range: [3, 4] })).toMatch(/starts at 3.* has 2 lines/);
    expect(await box.error("read", { file_path: "d/two/x" })).toBe("/workspace/d/two/x does not exist.");
    expect(await box.error("read", { file_path: "d" })).toMatch(/is a directory/);
    expect(await box.error("read", { file_path: "binary" })).toMatch(/binary file of 3 bytes/);
  });

  test.each(Object.entries(IMAGES))("shows %s whatever its name, unless it is cut short", async (mediaType, bytes) => {
    const box = await open();
    await box.put({ "whole.txt": bytes, "cut.png": bytes.subarray(0, -9) });
    const { content } = await box.call("read", { file_path: "whole.txt" });
    expect(content).toEqual([{ type: "image", mediaType, data: bytes.toString("base64") }]);
    expect(await box.error("read", { file_path: "cut.png" })).toMatch(/damaged or incomplete/);
  });

  test("refuses an image that a provider would refuse", async () => {
    const box = await open();
    const wide = Buffer.from(IMAGES["image/png"]);
    wide.writeUInt32BE(LIMITS.imageSidePixels + 1, 16);
    // Anthropic counts an image's size in base64.
    await box.put({ wide, heavy: `GIF89a${"x".repeat((5 * 2 ** 20 * 3) / 4)}` });
    expect(await box.error("read", { file_path: "wide" })).toContain(`${LIMITS.imageSidePixels + 1}x1 pixels`);
    expect(await box.error("read", { file_path: "heavy" })).toContain(`more than ${LIMITS.imageBytes} bytes`);
  });
});

describe.each(RUNNERS)("write on the $name runner", ({ open }) => {
  test("makes folders, writes exactly what it is given, and keeps the mode", async () => {
    const box = await open();
    const write = (content: string) => box.ok("write", { file_path: "a/b/c", content });
    expect(await write("a long first version")).toBe("Created /workspace/a/b/c (20 bytes).");
    await box.sh("chmod 750 a/b/c");
    expect(await write("\ufeffé\r\n$x")).toBe("Replaced /workspace/a/b/c (9 bytes).");
    expect(await box.bytes("a/b/c")).toEqual(Buffer.from("\ufeffé\r\n$x"));
    expect(await box.sh("stat -c %a a/b/c")).toBe("750\n");
  });

  test("writes through links, a dangling one too", async () => {
    const box = await open();
    await box.sh("mkdir real; ln -s real folder; ln -s folder/new link");
    await box.put({ link: "x" });
    expect(await box.sh("readlink link; cat real/new")).toBe("folder/new\nx");
  });

  test("a path starts at /workspace or at home, wherever the shell is", async () => {
    const box = await open();
    await box.sh("mkdir d; cd d");
    expect(await box.ok("write", { file_path: "f", content: "" })).toContain(" /workspace/f ");
    expect(await box.ok("write", { file_path: "~/f", content: "" })).toContain(" /home/belay/f ");
    expect(await box.ok("write", { file_path: "../mnt/$(f) '\n", content: "" })).toContain(" /mnt/$(f) '\n ");
  });

  test.each([
    ["d", /is a directory/],
    ["new/", /ends in a slash/],
    ["d/f/g", /ENOTDIR|EEXIST/],
    ["loop", /ELOOP/],
    ["x".repeat(300), /ENAMETOOLONG/],
  ])("refuses the path %#, and changes nothing", async (file_path, problem) => {
    const box = await open();
    await box.sh("mkdir d; echo kept > d/f; ln -s loop loop");
    expect(await box.error("write", { file_path, content: "x" })).toMatch(problem);
    expect(await box.sh("ls; cat d/f")).toBe("d\nloop\nkept\n");
  });
});
