/**
 * The first click of a double click often puts another button under the pointer, such as Stop for
 * Send. The second then does nothing, unless that button has `data-repeats`.
 */
export function guardDoubleClicks(): void {
  let first: Element | null = null;
  function screen(event: MouseEvent) {
    const button = event.target instanceof Element ? event.target.closest('button') : null;
    if (event.detail <= 1) first = button;
    else if (button && button !== first && !button.hasAttribute('data-repeats')) {
      event.preventDefault();
      event.stopPropagation();
    }
  }
  addEventListener('click', screen, { capture: true });
}
