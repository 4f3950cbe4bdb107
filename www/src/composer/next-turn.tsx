import type { Overrides, ProviderKind, ThinkingLevel } from 'turnkeep';
import { DEFAULT_MODEL } from '../providers.js';

const MODELS = [DEFAULT_MODEL, 'gemini-flash-lite-latest', 'gemini-pro-latest'];
const LEVELS: ThinkingLevel[] = ['minimal', 'low', 'medium', 'high'];

interface Props {
  provider: ProviderKind;
  /** The model of every turn that has no other. */
  usual: string;
  value: Overrides;
  onChange(value: Overrides): void;
}

export function NextTurn({ provider, usual, value, onChange }: Props) {
  return (
    <>
      <select
        aria-label="Model for the next turn"
        title="Model for the next turn"
        value={value.model ?? ''}
        onChange={(event) => onChange({ ...value, model: event.currentTarget.value || undefined })}
      >
        {[...new Set([usual, ...(provider === 'gemini' ? MODELS : [])])].map((model) => (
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
