import { slackAppLink } from "../../../src/client/slack-app.ts";
import type { SourceFields } from "../../../src/features/triggers/sources/schemas.ts";
import { Input } from "../../ui/field.tsx";
import type { SourceForm } from "./form.ts";

function peopleIn(source: SourceFields | undefined, field: "approvers" | "allowed_users"): string {
  return (source?.[field] as string[] | null | undefined)?.join(", ") ?? "";
}

export const slack: SourceForm = {
  label: "Slack",
  Fields: ({ source }) => {
    const later = source ? "Empty keeps the one it has." : "Add it later if you have no app yet.";
    return (
      <>
        <Input
          label="Approvers"
          hint="Who may use the buttons of an approval. A profile in Slack has Copy member ID."
          name="source.approvers"
          placeholder="U012AB3CD"
          initial={peopleIn(source, "approvers")}
        />
        <Input
          label="Allowed users"
          hint="Who may use the agent besides the approvers: member IDs, and * for every full member."
          name="source.allowed_users"
          initial={peopleIn(source, "allowed_users")}
        />
        <div class="pair">
          <Input
            label="Signing secret"
            hint={`From the app's Basic Information. ${later}`}
            name="source.signing_secret"
            type="password"
          />
          <Input
            label="Bot token"
            hint={`From the app's Install App. ${later}`}
            name="source.bot_token"
            type="password"
            placeholder="xoxb-"
          />
        </div>
      </>
    );
  },
  read: ({ text, words }) => ({
    approvers: words("source.approvers"),
    allowed_users: words("source.allowed_users"),
    signing_secret: text("source.signing_secret"),
    bot_token: text("source.bot_token"),
  }),
  facts: (source, trigger) => [
    [
      "Slack app",
      <>
        If it has none yet,{" "}
        <a href={slackAppLink(trigger)} target="_blank" rel="noopener noreferrer">
          make its app in Slack
        </a>
        , install that, turn on its Delayed Events, and enter its signing secret and bot token under Edit.
      </>,
    ],
    ["Approvers", peopleIn(source, "approvers") || "None: calls are approved in the console"],
    ["Allowed users", peopleIn(source, "allowed_users") || "Only the approvers"],
  ],
};
