import type { ToolResult } from "../../core/ports/model.ts";
import { outputOf, quoted, type Progress, type Step } from "./step.ts";

export const SAMPLE_TOOLS = ["write", "bash", "read", "edit"];

const FOLDER = "/workspace/belay-demo";
const SCRIPT_PATH = `${FOLDER}/sum.sh`;
const TEST_PATH = `${FOLDER}/test.sh`;
const BUG = "total=$((number))";
const FIX = "total=$((total + number))";

const SCRIPT = `# Prints the sum of its arguments.
total=0
for number in "$@"; do
  ${BUG}
done
echo "$total"
`;

const TEST = `actual=$(sh "$(dirname "$0")/sum.sh" 1 2 3)
if [ "$actual" = 6 ]; then
  echo "PASS: the sum of 1 2 3 is 6"
else
  echo "FAIL: the sum of 1 2 3 should be 6, not $actual"
  exit 1
fi
`;

const RUN_TEST = [{ name: "bash", input: { command: `sh ${TEST_PATH}` } }];

const succeeded = (results: ToolResult[]): boolean => results.every(({ isError }) => !isError);

/** Each step is taken only if the real results of those before it were as `expects` says. */
const STEPS: (Step & { expects(results: ToolResult[]): boolean })[] = [
  {
    say: `I cannot work on your request, so I will show a small fix instead. First I write a script with a bug, and its test, in ${FOLDER}.`,
    calls: [
      { name: "write", input: { file_path: SCRIPT_PATH, content: SCRIPT } },
      { name: "write", input: { file_path: TEST_PATH, content: TEST } },
    ],
    expects: succeeded,
  },
  { say: "Now I run the test.", calls: RUN_TEST, expects: (results) => /^FAIL: /m.test(outputOf(results)) },
  {
    say: "The test fails, so I read the script.",
    calls: [{ name: "read", input: { file_path: SCRIPT_PATH } }],
    expects: (results) => succeeded(results) && outputOf(results).includes(BUG),
  },
  {
    say: "The loop replaces the total where it should add to it. I change that line.",
    calls: [{ name: "edit", input: { file_path: SCRIPT_PATH, old_string: BUG, new_string: FIX } }],
    expects: succeeded,
  },
  {
    say: "I run the test again.",
    calls: RUN_TEST,
    expects: (results) => succeeded(results) && /^PASS: /m.test(outputOf(results)),
  },
];

const NEXT = 'Start a message with "$ " to run a command, or choose a real model for real work.';

export function sampleStep(progress: Progress): Step {
  const surprise = progress.find((results, index) => !STEPS[index]?.expects(results));
  if (surprise) return { say: `I stop here, because my script did not expect this:\n\n${quoted(outputOf(surprise))}` };
  const output = quoted(outputOf(progress.at(-1) ?? []));
  return STEPS[progress.length] ?? { say: `The test passes now:\n\n${output}\n\n${NEXT}` };
}
