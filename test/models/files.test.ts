import { describe, expect, test } from "vitest";
import type { Loose } from "../support/providers/wire.ts";
import { LS, text, user } from "./requests.ts";
import { KINDS, rig } from "./rig.ts";

const PNG = { type: "image", mediaType: "image/png", data: btoa("a picture") };
const PDF = { type: "document", mediaType: "application/pdf", data: btoa("%PDF-1.7"), title: "Report" };
const [PNG_URL, PDF_URL] = [PNG, PDF].map(({ mediaType, data }) => `data:${mediaType};base64,${data}`);

const showing = (...content: object[]) => ({ messages: [{ role: "user", content }] });
const lastContent = (body: Loose) => body.contents?.at(-1).parts ?? (body.messages ?? body.input).at(-1).content;

const ON_THE_WIRE = {
  anthropic: [
    { type: "image", source: { media_type: "image/png", data: PNG.data } },
    { text: "Document: Report" },
    { type: "document", source: { media_type: "application/pdf", data: PDF.data } },
  ],
  openai: [{ image_url: PNG_URL }, { text: "Document: Report" }, { type: "input_file", file_data: PDF_URL }],
  google: [
    { inlineData: { mimeType: "image/png", data: PNG.data } },
    { text: "Document: Report" },
    { inlineData: { mimeType: "application/pdf", data: PDF.data } },
  ],
  compat: [{ image_url: { url: PNG_URL } }, { text: "Document: Report" }, { file: { file_data: PDF_URL } }],
  "workers-ai": [
    { image_url: { url: PNG_URL } },
    { text: expect.stringMatching(/Report.*application\/pdf is left out/s) },
  ],
};

/** Two calls, of which the first gave a picture. */
function pictureResult(isError: boolean) {
  const parts = ["a", "b"].map((id) => ({ type: "call", id, ...LS }));
  const results = [
    { callId: "a", name: "bash", content: [text("Here."), PNG], isError },
    { callId: "b", name: "bash", content: [text("Fine.")], isError: false },
  ];
  return [user("Hi"), { role: "assistant", parts }, { role: "tool", results }];
}

describe.each(KINDS)("%s", (kind) => {
  test("gets a user's image and document", async () => {
    expect(lastContent(await (await rig(kind)).send(showing(PNG, PDF)))).toMatchObject(ON_THE_WIRE[kind]);
  });

  test.each([false, true])("gets the image of a tool result once, as an image (error: %s)", async (isError) => {
    const sent = JSON.stringify(await (await rig(kind)).send({ messages: pictureResult(isError) }));
    expect(sent.split(PNG.data)).toHaveLength(2);
    // Inside a text, the closing quote would be escaped.
    expect(sent).toContain(`${PNG.data}"`);
    expect(sent).toMatch(/Here\..*Fine\./);
  });

  test("gets a text document as text", async () => {
    const document = { type: "document", mediaType: "text/plain", data: Buffer.from("déjà 🧗").toString("base64") };
    expect(JSON.stringify(await (await rig(kind)).send(showing(document)))).toContain("déjà 🧗");
  });
});

test("a Gemini that takes no files in results gets them afterwards", async () => {
  const body = await (await rig("google")).send({ model: "gemini-2.5-flash", messages: pictureResult(false) });
  expect(lastContent(body).at(-1)).toEqual({ inlineData: { mimeType: "image/png", data: PNG.data } });
});

test("a file that the provider cannot read becomes a note", async () => {
  const body = await (await rig("google")).send(showing({ ...PNG, mediaType: "image/gif" }));
  expect(lastContent(body)).toEqual([{ text: expect.stringContaining("image/gif is left out") }]);
});

test("media_types keeps files from a model that reads only text", async () => {
  const { send } = await rig("compat", { BELAY_MODELS: '{"compat/scripted":{"media_types":[]}}' });
  expect(lastContent(await send(showing(text("Look."), PNG)))).toMatch(/^Look\.\n\n.*image\/png is left out/);
});
