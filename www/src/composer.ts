import { byId } from './dom.js';

const form = byId('composer', HTMLFormElement);
const message = byId('message', HTMLTextAreaElement);
const send = byId('send', HTMLButtonElement);
const stop = byId('stop', HTMLButtonElement);
const suggestion = byId('suggestion', HTMLButtonElement);

export function drawComposer(state: 'closed' | 'idle' | 'busy'): void {
  const hasOpened = message.disabled && state !== 'closed';
  const losesFocus = document.activeElement === (state === 'busy' ? send : stop);
  message.disabled = state === 'closed';
  send.disabled = suggestion.disabled = state !== 'idle';
  send.hidden = state === 'busy';
  stop.hidden = state !== 'busy';
  if (hasOpened || losesFocus) message.focus();
}

/** `onSend` says whether the message was taken. If not, it stays in the box. */
export function listenToComposer(onSend: (text: string) => boolean, onStop: () => void): void {
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    if (message.value.trim() && onSend(message.value)) message.value = '';
  });
  message.addEventListener('keydown', (event) => {
    // With an input method, Enter picks a word.
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    send.click();
  });
  suggestion.addEventListener('click', () => onSend(suggestion.textContent));
  stop.addEventListener('click', onStop);
}
