import type { VNode } from "preact";
import { counted } from "../../src/client/text.ts";
import type { AgentSettings } from "../../src/wire/anthropic/schemas/run-settings.ts";
import { Choice, Input } from "../ui/field.tsx";
import { Rows, Section } from "../ui/fields.tsx";

type Rule = NonNullable<AgentSettings["rules"]>[number];

const SUBJECTS = [
  { field: "command", label: "A command", example: "git push" },
  { field: "path", label: "A path", example: ".env*" },
  { field: "host", label: "A host", example: "*.example.com" },
] as const;

const ACTIONS = { deny: "Deny", ask: "Ask", allow: "Allow" };
const ACCESSES = { "": "Any", read: "Reading", write: "Writing" };

function wordsIn(text: string): string[] | undefined {
  return text.match(/[^\s,]+/g) ?? undefined;
}

function ruleFields(rule: Rule, set: (changes: Partial<Rule>) => void): VNode {
  const { field, example } = SUBJECTS.find((subject) => rule[subject.field] !== undefined) ?? SUBJECTS[0];
  const cleared = Object.fromEntries(Object.keys(rule).map((key) => [key, undefined]));
  const moveTo = (other: string): void => set({ ...cleared, action: rule.action, [other]: rule[field] });
  const narrow = (access: string): void => set({ access: (access || undefined) as Rule["access"] });
  return (
    <>
      <Choice label="Action" options={ACTIONS} value={rule.action} set={(action) => set({ action })} />
      <Choice
        label="Applies to"
        options={SUBJECTS.map((subject) => [subject.field, subject.label])}
        value={field}
        set={moveTo}
      />
      <Input
        label="Pattern"
        required
        placeholder={example}
        initial={rule[field]}
        set={(text) => set({ [field]: text.trim() })}
      />
      {field !== "command" && <Choice label="Access" options={ACCESSES} value={rule.access ?? ""} set={narrow} />}
      {field === "host" && (
        <>
          <Input
            label="Methods"
            placeholder="Any"
            initial={rule.methods?.join(", ")}
            set={(text) => set({ methods: wordsIn(text) })}
          />
          <Input
            label="Git refs"
            hint="Only for pushes, such as main or !agent/*"
            initial={rule.git_refs?.join(", ")}
            set={(text) => set({ git_refs: wordsIn(text) })}
          />
        </>
      )}
      {(rule.git_refs ?? rule.git_changes) && (
        <Input
          label="Git changes"
          placeholder="create, update, force, delete"
          initial={rule.git_changes?.join(", ")}
          set={(text) => set({ git_changes: wordsIn(text) as Rule["git_changes"] })}
        />
      )}
    </>
  );
}

export function RulesSection({ rules = [] }: Pick<AgentSettings, "rules">): VNode {
  return (
    <Section title="Rules" note={rules.length > 0 && counted(rules.length, "rule")}>
      <Rows<Rule>
        name="belay.rules"
        label="Rules"
        hint="Deny beats ask, and ask beats allow, whatever the order."
        noun="rule"
        initial={rules}
        blank={{ action: "deny", command: "" }}
      >
        {ruleFields}
      </Rows>
    </Section>
  );
}
