import type { Overrides, ProviderKind, ThinkingLevel } from 'turnkeep';
import { modelsOf } from '../models.js';
import { currentSettings } from '../settings.js';

const LEVELS: ThinkingLevel[] = ['minimal', 'low', 'medium', 'high'];

interface Props {
  provider: ProviderKind;
  /** The model of every turn that has no other. */
  usual: string;
  value: Overrides;
  onChange(value: Overrides): void;
}

export function NextTurn({ provider, usual, value, onChange }: Props) {
  const models = modelsOf(provider, currentSettings.use());
  return (
    <>
      <select
        aria-label="Model for the next turn"
        title="Model for the next turn"
        value={value.model ?? ''}
        onChange={(event) => onChange({ ...value, model: event.currentTarget.value || undefined })}
      >
        {[...new Set([usual, ...models])].map((model) => (
          <option key={model} value={model === usual ? '' : model}>
            {shortName(model)}
          </option>
        ))}
      </select>
      <select
        aria-label="Thinking for the next turn"
        title="Thinking for the next turn"
        value={value.thinking ?? ''}
        onChange={({ currentTarget }) =>
          onChange({ ...value, thinking: LEVELS.find((level) => level === currentTarget.value) })
        }
      >
        <option value="">auto thinking</option>
        {LEVELS.map((level) => (
          <option key={level} value={level}>
            {level} thinking
          </option>
        ))}
      </select>
    </>
  );
}

export function shortName(model: string): string {
  return model.replace(/^gemini-|-latest$/g, '');
}
