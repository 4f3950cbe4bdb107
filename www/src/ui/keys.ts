/** What Safari reports for the key that ends a composition, when `isComposing` is already false. */
const TAKEN_BY_INPUT_METHOD = 229;

/**
 * In a form's text area, Enter submits and Shift+Enter breaks the line. A phone has no Shift+Enter,
 * so there Enter breaks it.
 */
export function onMessageKey(
  event: KeyboardEvent & { currentTarget: HTMLTextAreaElement },
  onEscape: () => void,
): void {
  // With an input method, Enter picks a word and Escape drops it.
  if (event.isComposing || event.keyCode === TAKEN_BY_INPUT_METHOD) return;
  if (event.key === 'Escape') onEscape();
  if (event.key !== 'Enter' || event.shiftKey) return;
  const isPhone = matchMedia('(pointer: coarse)').matches;
  if (isPhone && !event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}

/**
 * Focuses the message box, as when a control is about to vanish and would take the focus with it.
 */
export function focusComposer(): void {
  document.getElementById('message')?.focus();
}
