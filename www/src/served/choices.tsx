import type { Choices, Conversation } from '../chat/conversation.js';
import { report } from '../ui/toast.js';

interface Props {
  /** Unknown until the agent has been started once. */
  choices: Choices | undefined;
  choose: NonNullable<Conversation['choose']>;
}

/** A coding agent's mode and model, from its next turn on. */
export function AgentChoices({ choices, choose }: Props) {
  if (!choices) {
    return (
      <button type="button" class="quiet" onClick={() => choose({}).catch(report)}>
        Mode and model
      </button>
    );
  }
  function menu(name: 'mode' | 'model', label: string, current: string | null, offered: string[]) {
    function change({ currentTarget }: { currentTarget: HTMLSelectElement }) {
      choose({ [name]: currentTarget.value }).catch(report);
      // The menu shows what the server has, which may refuse this.
      currentTarget.value = current ?? '';
    }
    if (offered.length === 0) return null;
    return (
      <select aria-label={label} title={label} value={current ?? ''} onChange={change}>
        {!offered.includes(current ?? '') && (
          <option value={current ?? ''} disabled>
            {current ?? `its own ${name}`}
          </option>
        )}
        {offered.map((id) => (
          <option key={id} value={id}>
            {name === 'mode' && choices?.unasking.includes(id) ? `${id} (does not ask)` : id}
          </option>
        ))}
      </select>
    );
  }
  return (
    <>
      {menu('mode', "The agent's mode", choices.mode, choices.modes)}
      {menu('model', "The agent's model", choices.model, choices.models)}
    </>
  );
}
