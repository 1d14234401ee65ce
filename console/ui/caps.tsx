import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { SpendLimit } from "../../src/features/spending/schemas.ts";
import { LIMITS } from "../../src/limits.ts";
import { Input, Select } from "./field.tsx";
import type { Values } from "./values.ts";

interface CapProps {
  label: string;
  name: string;
  hint?: string;
  /** The cap that there is now. */
  value: string | number | null | undefined;
  isUsd?: boolean;
  step?: string;
  max?: number;
}

/** A number whose absence means no cap. A form in which it was emptied is not sent until its user has confirmed that. */
export function CapField({ value, isUsd, step = isUsd ? "any" : "1", ...input }: CapProps): VNode {
  const [isEmpty, setEmpty] = useState(false);
  return (
    <div class="field">
      <Input
        {...input}
        type="number"
        min={isUsd ? 0 : 1}
        step={step}
        initial={value}
        set={(text) => setEmpty(text === "")}
      />
      {isEmpty && value !== null && value !== undefined && (
        <label class="notice warn removal">
          <input type="checkbox" required />
          <span>Yes, remove this cap of {isUsd ? `$${value}` : value}.</span>
        </label>
      )}
    </div>
  );
}

const PERIODS: [SpendLimit["period"], string][] = [
  ["day", "Day, in UTC"],
  ["month", "Month, in UTC"],
];

/** A reader for `patch({ spend_limit })`. */
export function spendLimitFrom({ number, text }: Values): object | undefined {
  const usd = number("spend_limit.usd");
  return usd === undefined ? undefined : { usd, period: text("spend_limit.period") };
}

export function SpendLimitFields({ initial }: { initial?: SpendLimit | null }): VNode {
  return (
    <div class="pair">
      <CapField
        label="Spend limit in USD"
        name="spend_limit.usd"
        hint="For model calls, at list prices. Empty means no limit."
        value={initial?.usd}
        isUsd
        max={LIMITS.spendLimitUsd}
      />
      <Select label="For each" name="spend_limit.period" options={PERIODS} initial={initial?.period} />
    </div>
  );
}
