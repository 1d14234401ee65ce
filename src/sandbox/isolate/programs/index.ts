import type { Program } from "../system/process.ts";
import { awk } from "./awk/index.ts";
import { BYTE_PROGRAMS } from "./bytes.ts";
import { CHANGING_PROGRAMS } from "./changing.ts";
import { curl } from "./curl.ts";
import { diff } from "./diff.ts";
import { file } from "./file.ts";
import { find } from "./find.ts";
import { GENERATING_PROGRAMS } from "./generating.ts";
import { GREP_PROGRAMS } from "./grep.ts";
import { join } from "./join.ts";
import { jq } from "./jq/index.ts";
import { LAYOUT_PROGRAMS } from "./layout.ts";
import { LINE_PROGRAMS } from "./lines.ts";
import { LISTING_PROGRAMS } from "./listing.ts";
import { checkpoint } from "./network.ts";
import { rg } from "./rg.ts";
import { RUNNING_PROGRAMS } from "./running.ts";
import { sed } from "./sed.ts";
import { sort } from "./sort.ts";

export const PROGRAMS: Record<string, Program> = {
  ...BYTE_PROGRAMS,
  ...CHANGING_PROGRAMS,
  ...GENERATING_PROGRAMS,
  ...GREP_PROGRAMS,
  ...LAYOUT_PROGRAMS,
  ...LINE_PROGRAMS,
  ...LISTING_PROGRAMS,
  ...RUNNING_PROGRAMS,
  awk,
  curl,
  diff,
  file,
  find,
  join,
  jq,
  rg,
  sed,
  sort,
  "belay-checkpoint": checkpoint,
};
