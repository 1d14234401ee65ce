import type { VNode } from "preact";
import type { OutcomeParams } from "../../src/features/outcomes/schemas.ts";
import type { Deployment } from "../../src/wire/anthropic/schemas/deployments.ts";
import { can } from "../client/access.ts";
import { post } from "../client/api.ts";
import { go } from "../client/route.ts";
import { FormDialog } from "../ui/dialog.tsx";
import { EditDialog, unlessUpdated } from "../ui/edit.tsx";
import { Input, Select } from "../ui/field.tsx";
import { metadataFrom, MetadataRows, Section } from "../ui/fields.tsx";
import { gradingFrom, RubricFields } from "../ui/outcome.tsx";
import type { Values } from "../ui/values.ts";
import { LimitFields } from "./limits.tsx";
import { ResourcesSection } from "./resources.tsx";
import { AdminFields, runReaders, SetupFields } from "./run.tsx";

export const OVERLAPS = { skip: "Skip the new run", allow: "Start it all the same" };

type Event = Exclude<Deployment["initial_events"][number], { type: "user.define_outcome" }>;

const OUTCOME = "initial_events.outcome";

function outcomeOf(deployment: Deployment | undefined): OutcomeParams | undefined {
  return deployment?.initial_events.find((event) => event.type === "user.define_outcome");
}

/** Its first messages, with room for a text in each and for a system message. */
function eventsOf(deployment: Deployment | undefined): Event[] {
  const blank = [{ type: "text" as const, text: "" }];
  const given = deployment?.initial_events.filter((event) => event.type !== "user.define_outcome") ?? [];
  const events: Event[] = given.length > 0 ? given : [{ type: "user.message", content: blank }];
  return events.at(-1)?.type === "system.message" ? events : [...events, { type: "system.message", content: blank }];
}

/** One field for each text. Images and documents stay as they are. */
function MessageFields(props: { events: Event[]; type: Event["type"]; label: string; isOptional?: boolean }): VNode {
  const { events, type, label, isOptional = false } = props;
  const texts = events.flatMap((event, at) =>
    event.content.flatMap((block, index) =>
      event.type === type && block.type === "text"
        ? [{ at, name: `initial_events.${at}.${index}`, text: block.text }]
        : [],
    ),
  );
  const isOnly = type === "user.message" && events.flatMap(({ content }): unknown[] => content).length === 2;
  const fields = texts.map(({ at, name, text }, index) => (
    <Input
      key={name}
      label={texts.length > 1 ? `${label}, part ${index + 1}` : label}
      param={`initial_events[${at}]`}
      name={name}
      rows={3}
      required={isOnly && !isOptional}
      initial={text}
    />
  ));
  return <>{fields}</>;
}

function eventsFrom(values: Values, deployment: Deployment | undefined): object[] {
  const { changed, exact } = values;
  const events = eventsOf(deployment).map(({ type, content }, at) => ({
    type,
    content: content.flatMap((block, index): object[] => {
      if (block.type !== "text") return [block];
      const name = `initial_events.${at}.${index}`;
      const text = changed(name) ? exact(name) : block.text;
      return text ? [{ ...block, text }] : [];
    }),
  }));
  const messages = events.filter(({ content }) => content.length > 0);
  const grading = gradingFrom(values, OUTCOME);
  if (!grading) return messages;
  const description = exact(`${OUTCOME}.description`) ?? exact("initial_events.0.0");
  const outcome = { type: "user.define_outcome", description, ...grading };
  // A system message must come last, right after a user's.
  return messages.at(-1)?.type === "system.message" ? [outcome, ...messages] : [...messages, outcome];
}

function ScheduleFields({ deployment }: { deployment?: Deployment }): VNode {
  const events = eventsOf(deployment);
  const outcome = outcomeOf(deployment);
  const zone = deployment?.schedule?.timezone ?? new Intl.DateTimeFormat().resolvedOptions().timeZone;
  return (
    <>
      <Input label="Name" name="name" required initial={deployment?.name} />
      <MessageFields events={events} type="user.message" label="Message" isOptional={outcome !== undefined} />
      <div class="pair">
        <Input
          label="Cron expression"
          hint="Minute, hour, day, month, weekday. Empty means on demand."
          name="schedule.expression"
          initial={deployment ? deployment.schedule?.expression : "0 9 * * 1-5"}
        />
        <Input label="Time zone" name="schedule.timezone" list="zones" required initial={zone} />
      </div>
      <datalist id="zones">
        {Intl.supportedValuesOf("timeZone").map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <SetupFields run={deployment} noun="run" />
      <div>
        <ResourcesSection resources={deployment?.resources} />
        <Section title="Outcome" note={outcome && "Graded"}>
          <Input
            label="Task for the grader"
            hint="Empty means the message. A run fails if the rubric is not met."
            name={`${OUTCOME}.description`}
            rows={2}
            initial={outcome?.description}
          />
          <RubricFields name={OUTCOME} initial={outcome} />
        </Section>
        <Section title="Limits and network">
          <Select
            label="While an earlier run still works"
            name="belay.overlap"
            options={OVERLAPS}
            initial={deployment?.belay.overlap}
          />
          <LimitFields limits={deployment?.belay.limits} />
          {can("admin") && <AdminFields belay={deployment?.belay} />}
        </Section>
        <Section title="System message, description and metadata">
          <MessageFields events={events} type="system.message" label="System message" />
          <Input label="Description" name="description" rows={2} initial={deployment?.description} />
          <MetadataRows of={deployment} />
        </Section>
      </div>
    </>
  );
}

async function paramsFrom(values: Values, deployment?: Deployment): Promise<object> {
  const { patch, text, exact } = values;
  const expression = text("schedule.expression");
  const fields = patch({
    name: text,
    description: exact,
    initial_events: () => eventsFrom(values, deployment),
    schedule: () => expression && { type: "cron", expression, timezone: text("schedule.timezone") },
    metadata: () => metadataFrom(values, deployment),
    "belay.overlap": text,
    ...(await runReaders(values)),
  });
  return deployment && fields.resources ? { ...fields, belay_keep_tokens: true } : fields;
}

async function create(values: Values): Promise<void> {
  go("schedules", (await post<Deployment>("/v1/deployments", await paramsFrom(values))).id);
}

export function NewSchedule(): VNode {
  return (
    <FormDialog title="New schedule" verb="Create" submit={create}>
      <ScheduleFields />
    </FormDialog>
  );
}

export function EditSchedule({ id }: { id: string }): VNode {
  return (
    <EditDialog<Deployment>
      title="Edit the schedule"
      path={`/v1/deployments/${id}`}
      changes={paramsFrom}
      guard={unlessUpdated}
    >
      {(deployment) => <ScheduleFields deployment={deployment} />}
    </EditDialog>
  );
}
