import { describe, expect, it } from "vitest";
import { parseSkillFile } from "../../src/skills/skill-file.ts";

const PLAIN = "---\nname: forms\ndescription: Fills in forms.\n---\n# Forms\n\n---\nname: other\n";
const parse = (text) => parseSkillFile("folder/SKILL.md", Buffer.from(text));

describe("the front matter of a SKILL.md", () => {
  it.each([
    ["nothing special", PLAIN],
    ["a byte order mark", `\uFEFF${PLAIN}`],
    ["CRLF", PLAIN.replaceAll("\n", "\r\n")],
    ["CR", PLAIN.replaceAll("\n", "\r")],
    ["blank lines before it and spaces after each line", `\n\n${PLAIN.replaceAll("\n", "  \n")}`],
    ["no body and no last newline", "---\nname: forms\ndescription: Fills in forms.\n---"],
    ["quotes and comments", `---\n# Ours\nname: "forms" # short\ndescription: 'Fills in forms.'\n---\n`],
    ["a folded value", "---\r\nname: forms\r\ndescription: >\r\n  Fills in\r\n  forms.\r\n---\r\n"],
    [
      "other keys",
      "---\nallowed-tools: [bash]\nmetadata:\n  name: x\nname: forms\ndescription: Fills in forms.\n---\n",
    ],
    ["a body that is not UTF-8", Buffer.from(`${PLAIN}café`, "latin1")],
  ])("reads the same with %s", (_, text) => {
    expect(parse(text)).toEqual({ name: "forms", description: "Fills in forms." });
  });

  it("takes the folder's name if it has none, and takes a number as text", () => {
    expect(parse("---\ndescription: 1.10\n---\n")).toEqual({ name: "folder", description: "1.10" });
  });

  it.each([
    ["# Forms\n", "starts with a line of ---"],
    ["", "starts with a line of ---"],
    [Buffer.from(`\uFEFF${PLAIN}`, "utf16le"), "must be UTF-8"],
    [Buffer.from("---\ndescription: café\n---\n", "latin1"), "is not UTF-8"],
    ["---\nname: forms\n", "no line of --- ends"],
    ["---\n---\n", "description: is required"],
    ["---\njust words\n---\n", "description: is required"],
    ["---\nname: forms\ndescription:\n---\n", "description: is required"],
    ["---\ndescription: [a, b]\n---\n", "description: must be text"],
    ["---\nname: forms\ndescription: Use when: asked\n---\n", /line 3 \(description\) .* needs quotes/],
    ["---\nname: a\nname: b\n---\n", "line 3 (name) is not valid YAML"],
  ])("refuses %j, naming the file and the cause", (text, message) => {
    expect(() => parse(text)).toThrow(message);
    expect(() => parse(text)).toThrow(/^folder\/SKILL\.md: /);
  });
});
