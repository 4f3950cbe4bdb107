import { Fragment } from 'preact';
import { useState } from 'preact/hooks';
import { answerer } from './chat/assistant.js';
import { ModelField } from './model-field.js';
import { PROVIDERS, providerOf } from './providers.js';
import { server } from './served/server.js';
import {
  currentSettings,
  DEFAULT_SYSTEM,
  hasStoredSettings,
  isSetting,
  lastSettingsOf,
  submitSettings,
} from './settings.js';
import { Dialog } from './ui/dialog.js';

export function SettingsDialog() {
  const settings = currentSettings.get();
  const [chosen, choose] = useState(answerer(settings).provider);
  const provider = PROVIDERS[chosen];
  // One provider's key and address must not be left in the fields of another.
  const shown = lastSettingsOf(chosen);
  const proxied = server?.proxied?.provider === chosen ? server.proxied : undefined;
  return (
    <Dialog
      title="Settings"
      action="Save"
      onSubmit={submitSettings}
      onClose={() => isSetting.set(false)}
      footer={
        <label class="check">
          <input name="remember" type="checkbox" defaultChecked={hasStoredSettings()} />
          Remember these in this browser, including the keys
        </label>
      }
    >
      {server?.agents[0] && (
        <p class="note">
          These are for the page's own chat. Agents are set up on the server's command line.
        </p>
      )}
      <label class="field">
        Provider
        <select
          name="provider"
          value={chosen}
          onChange={(event) => choose(providerOf(event.currentTarget.value))}
        >
          {Object.entries(PROVIDERS).map(([id, { name }]) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </select>
      </label>
      <Fragment key={chosen}>
        <div class="field">
          <label class="field">
            API key
            <input name="apiKey" type="password" autocomplete="off" defaultValue={shown.apiKey} />
          </label>
          <p class="note">
            {proxied && 'Leave it and the base URL empty to go through turnkeep serve. '}
            {provider.keyPage && (
              <>
                Get one from{' '}
                <a href={provider.keyPage.url} target="_blank" rel="noreferrer">
                  {provider.keyPage.name}
                </a>
                .{' '}
              </>
            )}
            {provider.note}
          </p>
        </div>
        <label class="field">
          Base URL
          <input
            name="baseUrl"
            type="url"
            required={chosen === 'openai-compatible' && !proxied}
            pattern="https:.*|http://(localhost|127\.0\.0\.1)([:\/].*)?"
            title="An https address, or one on this computer"
            placeholder={provider.baseUrl}
            defaultValue={shown.baseUrl}
          />
        </label>
        <ModelField provider={chosen} settings={shown} proxied={proxied} />
        {chosen === 'gemini' || chosen === 'vertex' ? (
          <label class="check">
            <input name="search" type="checkbox" defaultChecked={Boolean(shown.search)} />
            Let Gemini use Google Search
          </label>
        ) : (
          <label class="field">
            Context window, in tokens
            <input
              name="contextWindow"
              type="number"
              min="1024"
              placeholder={String(proxied?.contextWindow ?? (chosen === 'ollama' ? 4096 : ''))}
              defaultValue={shown.contextWindow}
            />
          </label>
        )}
      </Fragment>
      <label class="field">
        System instruction
        <textarea
          name="system"
          rows={2}
          placeholder={DEFAULT_SYSTEM}
          defaultValue={settings.system}
        />
      </label>
    </Dialog>
  );
}
