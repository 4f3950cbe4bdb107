import { byId } from './dom.js';

/** Something that the visitor should know, and perhaps what they can do about it. */
export interface Notice {
  text: string;
  action?: { label: string; run(): void };
}

const box = byId('notice', HTMLDivElement);
const text = byId('notice-text', HTMLParagraphElement);
const button = byId('notice-action', HTMLButtonElement);

export function showNotice(notice: Notice | undefined): void {
  box.hidden = !notice;
  text.textContent = notice?.text ?? '';
  button.hidden = !notice?.action;
  button.textContent = notice?.action?.label ?? '';
  button.onclick = () => notice?.action?.run();
}
