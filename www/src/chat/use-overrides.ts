import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Overrides } from 'turnkeep';
import { recall, remember } from '../storage.js';
import type { Screen } from './conversation.js';

interface Choice {
  overrides: Overrides;
  /** The usual model when the overrides were chosen. They lapse if it changes. */
  usual: string;
  isUsed?: boolean;
}

const NONE: Overrides = {};

/**
 * The model and the thinking that were chosen for the next answer. They last until there is one,
 * however many turns, failures and reloads that takes.
 */
export function useOverrides(id: string, usual: string, screen: Screen) {
  const key = `overrides.${id}`;
  const [choice, setChoice] = useState<Choice | null>(() => JSON.parse(recall(key) ?? 'null'));
  useEffect(() => remember(key, choice ? JSON.stringify(choice) : undefined), [key, choice]);

  const { status } = screen.setback ?? screen.entries.findLast((entry) => entry.status) ?? {};
  const isOver = screen.isIdle && (status === 'done' || status === 'cancelled');
  useEffect(() => {
    if (isOver && choice?.isUsed) setChoice(null);
  }, [isOver, choice]);

  const changes = useMemo(
    () => ({
      choose: (overrides: Overrides) => setChoice({ overrides, usual }),
      markUsed: () => setChoice((choice) => choice && { ...choice, isUsed: true }),
    }),
    [usual],
  );
  return { overrides: choice?.usual === usual ? choice.overrides : NONE, ...changes };
}
