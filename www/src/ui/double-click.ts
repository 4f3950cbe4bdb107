/**
 * A double click presses a button once, unless that has `data-repeats`. Its first click often puts
 * another button under the pointer, such as Stop for Send.
 */
export function guardDoubleClicks(): void {
  function screen(event: MouseEvent) {
    const { target, detail } = event;
    if (detail > 1 && target instanceof Element && target.closest('button:not([data-repeats])')) {
      event.preventDefault();
      event.stopPropagation();
    }
  }
  addEventListener('click', screen, { capture: true });
}
