// Not DateTimeFormat: Chromium takes tens of milliseconds to make a page's first.
export const readLocale = () => new Intl.PluralRules().resolvedOptions().locale;
