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
      <div class="field">
        <label class="field">
          API key
          <input name="apiKey" type="password" autocomplete="off" defaultValue={settings.apiKey} />
        </label>
        <p class="note">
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
