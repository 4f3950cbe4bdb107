/**
 * Makes a double click or a held key act once, except on a button with `data-repeats`. The first
 * press often puts another control under the next: Stop for Send, or a draft for Allow.
 */
export function guardRepeats(): void {
  function screenClick(event: MouseEvent) {
    if (event.detail > 1 && isIn(event, 'button:not([data-repeats])')) drop(event);
  }
  function screenKey(event: KeyboardEvent) {
    const acts = event.key === 'Escape' || (event.key === 'Enter' && !event.shiftKey);
    if (event.repeat && acts && !isIn(event, '[data-repeats]')) drop(event);
  }
  addEventListener('click', screenClick, { capture: true });
  addEventListener('keydown', screenKey, { capture: true });
}

function isIn({ target }: Event, selector: string): boolean {
  return target instanceof Element && target.closest(selector) !== null;
}

function drop(event: Event): void {
  event.preventDefault();
  event.stopPropagation();
}
