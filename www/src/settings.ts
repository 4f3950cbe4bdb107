// Settings come from their form alone. If the address could name a base URL, a link could send the
// visitor's key to anyone.

import { recall, remember } from './storage.js';

const FIELDS = ['provider', 'apiKey', 'model', 'baseUrl', 'contextWindow', 'search'] as const;

/** The form's fields. What was left blank or unticked is absent. */
export type Settings = Partial<Record<(typeof FIELDS)[number], string>>;

export function storedSettings(): Settings {
  return read(recall);
}

export function hasStoredSettings(): boolean {
  return Object.values(storedSettings()).some(Boolean);
}

/** Reads the form, and stores it only if it says so. Otherwise what was stored is erased. */
export function submitSettings(form: FormData): Settings {
  const settings = read((name) => form.get(name)?.toString().trim() || undefined);
  for (const name of FIELDS) remember(name, form.has('remember') ? settings[name] : undefined);
  return settings;
}

function read(value: (name: keyof Settings) => string | undefined): Settings {
  return Object.fromEntries(FIELDS.map((name) => [name, value(name)]));
}
