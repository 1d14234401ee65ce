const LOCATIONS = ["wnam", "enam", "sam", "weur", "eeur", "apac", "apac-ne", "apac-se", "oc", "afr", "me"] as const;

interface LocationSettings {
  BELAY_LOCATION?: string;
}

/** The region in which Cloudflare is asked to make new sessions. Their calls to models come from there. */
export function locationOf(settings: LocationSettings): (typeof LOCATIONS)[number] | undefined {
  return LOCATIONS.find((location) => location === settings.BELAY_LOCATION?.trim());
}

/** Apart from `locationOf`, so that a wrong hint cannot put the sessions that exist out of reach. */
export function checkLocation(settings: LocationSettings): void {
  if (settings.BELAY_LOCATION?.trim() && !locationOf(settings)) {
    throw new Error(`BELAY_LOCATION must be one of ${LOCATIONS.join(", ")}.`);
  }
}
