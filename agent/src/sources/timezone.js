// Chromium takes tens of milliseconds to make a page's first DateTimeFormat.
export const readTimezone = () =>
  globalThis.Temporal?.Now.timeZoneId() ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
