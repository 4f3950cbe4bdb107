import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';

interface Props {
  title: string;
  /** The label of the button that submits. */
  action: string;
  isDestructive?: boolean;
  onSubmit(form: FormData): void;
  onClose(): void;
  /** Stays in sight with the buttons, while the rest scrolls. */
  footer?: ComponentChildren;
  children: ComponentChildren;
}

/** A modal form, open for as long as it is rendered. */
export function Dialog({
  title,
  action,
  isDestructive,
  onSubmit,
  onClose,
  footer,
  children,
}: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <form method="dialog" onSubmit={(event) => onSubmit(new FormData(event.currentTarget))}>
        <h2 id={id}>{title}</h2>
        {children}
        <div class="foot">
          {footer}
          <div class="buttons">
            <button type="button" class="quiet" onClick={() => dialog.current?.close()}>
              Cancel
            </button>
            <button type="submit" class={isDestructive ? 'danger' : 'primary'}>
              {action}
            </button>
          </div>
        </div>
      </form>
    </dialog>
  );
}
