import { useLayoutEffect, useRef } from 'preact/hooks';
import { IconButton } from '../ui/icon.js';

interface Props {
  /** The turns of a message's versions. */
  versions: readonly number[];
  shown: number;
  /** Absent while no other can be shown. */
  onShow?: (turn: number) => void;
}

/**
 * The arrow that was pressed. Showing a version replaces the buttons, and the new one takes the
 * focus.
 */
let pressed: { turn: number; label: string } | undefined;

export function Versions({ versions, shown, onShow }: Props) {
  const group = useRef<HTMLFieldSetElement>(null);
  useLayoutEffect(() => {
    if (pressed?.turn !== shown) return;
    group.current?.querySelector<HTMLElement>(`[title="${pressed.label}"]`)?.focus();
    pressed = undefined;
  }, [shown]);

  const place = versions.indexOf(shown);
  function arrow(icon: 'left' | 'right', label: string, turn: number | undefined) {
    function step() {
      if (turn === undefined || !onShow) return;
      pressed = { turn, label };
      onShow(turn);
    }
    const isOff = turn === undefined || !onShow;
    return (
      <IconButton icon={icon} label={label} aria-disabled={isOff} data-repeats onClick={step} />
    );
  }
  return (
    <fieldset ref={group} class="versions" aria-label="Versions">
      {arrow('left', 'Previous version', versions[place - 1])}
      {place + 1} of {versions.length}
      {arrow('right', 'Next version', versions[place + 1])}
    </fieldset>
  );
}
