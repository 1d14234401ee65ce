// Written by `npm test -- fold-versions --update`.
// Each is a digest of a fold's code. A cached state with any other is ignored, and the log is folded afresh.
export const STATE_VERSION = 0xaaaa0083226b;
export const TRACE_VERSION = 0x2e01e10ddc31;
