import { outputOf, quoted, type Progress, type Step } from "./step.ts";

export const COMMAND_TOOLS = ["bash"];

export function commandStep(command: string, [results]: Progress): Step {
  if (!results) return { say: "I will run that command.", calls: [{ name: "bash", input: { command } }] };
  const outcome = results.some(({ isError }) => isError) ? "The command failed" : "The command ended";
  return { say: `${outcome}:\n\n${quoted(outputOf(results))}` };
}
