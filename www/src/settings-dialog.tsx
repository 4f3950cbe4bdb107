import { server } from './served/server.js';
import { DEFAULT_MODEL, hasStoredSettings, type Settings, submitSettings } from './settings.js';
import { Dialog } from './ui/dialog.js';

interface Props {
  settings: Settings;
  onSave(settings: Settings): void;
  onClose(): void;
}

export function SettingsDialog({ settings, onSave, onClose }: Props) {
  return (
    <Dialog
      title="Settings"
      action="Save"
      onSubmit={(form) => onSave(submitSettings(form))}
      onClose={onClose}
    >
      {server?.agents[0] && (
        <p class="note">These are for Gemini. Agents are set up on the server's command line.</p>
      )}
      <div class="field">
        <label class="field">
          API key
          <input name="apiKey" type="password" autocomplete="off" defaultValue={settings.apiKey} />
        </label>
        <p class="note">
          {server?.isProxy && 'Leave it and the base URL empty to use the key of turnkeep serve. '}
          Get one from{' '}
          <a href="https://aistudio.google.com/apikey" target="_blank" rel="noreferrer">
            Google AI Studio
          </a>
          . It goes only to Google, or to the base URL below.
        </p>
      </div>
      <label class="field">
        Model
        <input
          name="model"
          placeholder={DEFAULT_MODEL}
          autocapitalize="off"
          spellcheck={false}
          defaultValue={settings.model}
        />
      </label>
      <label class="field">
        Base URL
        <input
          name="baseUrl"
          type="url"
          pattern="https:.*|http://(localhost|127\.0\.0\.1)([:\/].*)?"
          title="An https address, or one on this computer"
          placeholder="https://generativelanguage.googleapis.com"
          defaultValue={settings.baseUrl}
        />
      </label>
      <label class="check">
        <input name="search" type="checkbox" defaultChecked={Boolean(settings.search)} />
        Let Gemini use Google Search
      </label>
      <label class="check">
        <input name="remember" type="checkbox" defaultChecked={hasStoredSettings()} />
        Remember these in this browser, including the key
      </label>
    </Dialog>
  );
}
