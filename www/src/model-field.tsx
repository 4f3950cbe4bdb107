import { useState } from 'preact/hooks';
import type { ProviderKind } from 'turnkeep';
import { listModels, modelsOf } from './models.js';
import { PROVIDERS } from './providers.js';
import { readForm, type Settings } from './settings.js';

interface Props {
  provider: ProviderKind;
  settings: Settings;
  /** Set if `turnkeep serve` passes calls on to this provider. */
  proxied?: { model: string | null };
}

/** The model's name in Settings, with the provider's models to pick from. */
export function ModelField({ provider, settings, proxied }: Props) {
  const [name, setName] = useState(settings.model ?? '');
  const [listed, setListed] = useState(settings.models);
  const [status, setStatus] = useState('');
  const all = modelsOf(provider, { ...settings, models: listed });
  const matching = all.filter((model) => model.toLowerCase().includes(name.toLowerCase()));
  const offered = matching.length === 0 || all.includes(name) ? all : matching;

  // Only on request, since a key that is meant for a gateway may be typed before its address.
  async function list(form: HTMLFormElement | null) {
    if (!form || !(form.elements.namedItem('baseUrl') as HTMLInputElement).reportValidity()) return;
    const typed = readForm(new FormData(form));
    if (proxied && !typed.apiKey && !typed.baseUrl) {
      return setStatus(
        'turnkeep serve does not pass the list on. Give a key or a base URL, or type a name.',
      );
    }
    setStatus('Asking…');
    try {
      const models = await listModels(provider, typed);
      setListed(models.join('\n'));
      setStatus('');
    } catch (error) {
      setStatus((error as Error).message);
    }
  }

  return (
    <div class="field">
      <label class="field">
        Model
        <input
          name="model"
          required={provider !== 'gemini' && !proxied?.model}
          placeholder={proxied?.model ?? PROVIDERS[provider].model}
          autocapitalize="off"
          autocomplete="off"
          spellcheck={false}
          value={name}
          onInput={(event) => setName(event.currentTarget.value)}
        />
      </label>
      <input type="hidden" name="models" value={listed ?? ''} />
      <div class="models">
        {/* Vertex lists nothing for an express key. */}
        {provider !== 'vertex' && (
          <button type="button" class="link" onClick={(event) => list(event.currentTarget.form)}>
            List the models
          </button>
        )}
        {offered.map((model) => (
          <button
            key={model}
            type="button"
            aria-pressed={model === name}
            onClick={() => setName(model)}
          >
            {model}
          </button>
        ))}
      </div>
      <p class="note" aria-live="polite">
        {status}
      </p>
    </div>
  );
}
