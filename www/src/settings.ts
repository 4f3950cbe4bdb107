// Settings come from their form alone. If the address could name a base URL, a link could send the
// visitor's key to anyone.

import type { ProviderKind } from 'turnkeep';
import { providerOf } from './providers.js';
import { sharedValue } from './shared-value.js';
import { recall, remember } from './storage.js';

const FIELDS = [
  'provider',
  'apiKey',
  'model',
  'models',
  'baseUrl',
  'contextWindow',
  'search',
  'system',
] as const;

export const DEFAULT_SYSTEM = 'You are a helpful assistant. Your answers are shown as Markdown.';

/** The form's fields. What was left blank or unticked is absent. `models` has one on each line. */
export type Settings = Partial<Record<(typeof FIELDS)[number], string>>;

export const currentSettings = sharedValue(read(recall));
/** Whether the settings dialog is open. */
export const isSetting = sharedValue(false);
export const openSettings = () => isSetting.set(true);

/** What was last saved for each provider but the current one, so that going back needs no typing. */
const others: Partial<Record<ProviderKind, Settings>> = JSON.parse(
  recall('otherProviders') ?? '{}',
);

export function lastSettingsOf(provider: ProviderKind): Settings {
  const current = currentSettings.get();
  return provider === providerOf(current.provider) ? current : (others[provider] ?? {});
}

export function hasStoredSettings(): boolean {
  return Object.values(read(recall)).some(Boolean);
}

export function readForm(form: FormData): Settings {
  return read((name) => form.get(name)?.toString().replaceAll('\r\n', '\n').trim() || undefined);
}

/** Applies the form, and stores it only if it says so. Otherwise what was stored is erased. */
export function submitSettings(form: FormData): void {
  const [old, settings] = [currentSettings.get(), readForm(form)];
  others[providerOf(old.provider)] = { ...old, system: undefined };
  delete others[providerOf(settings.provider)];
  const keep = (key: string, value?: string) =>
    remember(key, form.has('remember') ? value : undefined);
  for (const name of FIELDS) keep(name, settings[name]);
  keep('otherProviders', JSON.stringify(others));
  currentSettings.set(settings);
}

function read(value: (name: keyof Settings) => string | undefined): Settings {
  return Object.fromEntries(FIELDS.map((name) => [name, value(name)]));
}
