/** In a form's text area, Enter submits and Shift+Enter breaks the line. */
export function submitOnEnter(event: KeyboardEvent & { currentTarget: HTMLTextAreaElement }): void {
  // With an input method, Enter picks a word.
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}

/** For a control that is about to vanish, and would take the focus with it. */
export function focusComposer(): void {
  document.getElementById('message')?.focus();
}
