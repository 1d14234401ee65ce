import { z } from "zod";
import { saveFile } from "./file-access.ts";
import { absolutePath, FilePathInput } from "./paths.ts";
import { count } from "./text.ts";
import { defineTool, success, ToolError } from "./tool.ts";

export const write = defineTool({
  name: "write",
  kind: "sandbox_write",
  description:
    "Creates a file, or replaces all of its content. Missing directories are created. " +
    "To change part of an existing file, use edit.",
  input: {
    file_path: FilePathInput,
    content: z.string().describe("The whole content, written exactly as given."),
  },
  async run({ file_path, content }, context) {
    if (file_path.endsWith("/")) throw new ToolError("file_path ends in a slash. Add the name of the file.");
    const path = absolutePath(context.machine, file_path);
    const bytes = new TextEncoder().encode(content);
    const existed = await saveFile(context, path, bytes);
    return success(`${existed ? "Replaced" : "Created"} ${path} (${count(bytes.length, "byte")}).`);
  },
});
