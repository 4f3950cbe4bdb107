// Settings come from this form alone. If the address could name a base URL, a link could send the
// visitor's key to anyone.

import { byId } from './dom.js';
import { recall, remember } from './storage.js';

const dialog = byId('settings', HTMLDialogElement);
const keep = byId('remember', HTMLInputElement);
const inputs = {
  apiKey: byId('api-key', HTMLInputElement),
  model: byId('model', HTMLInputElement),
  baseUrl: byId('base-url', HTMLInputElement),
};
const names = Object.keys(inputs) as (keyof typeof inputs)[];

/** The visitor's part of the chat's options. What was left blank is absent. */
export type Settings = Partial<Record<keyof typeof inputs, string>>;

let current = read((name) => recall(name));

export function settings(): Settings {
  return current;
}

export function showSettings(): void {
  for (const name of names) inputs[name].value = current[name] ?? '';
  keep.checked = names.some((name) => recall(name) !== undefined);
  dialog.showModal();
}

export function onSettingsSaved(listener: () => void): void {
  byId('settings-form', HTMLFormElement).addEventListener('submit', () => {
    current = read((name) => inputs[name].value.trim() || undefined);
    for (const name of names) remember(name, keep.checked ? current[name] : undefined);
    listener();
  });
}

function read(value: (name: keyof Settings) => string | undefined): Settings {
  return Object.fromEntries(names.map((name) => [name, value(name)]));
}

byId('open-settings', HTMLButtonElement).addEventListener('click', showSettings);
byId('close-settings', HTMLButtonElement).addEventListener('click', () => dialog.close());
