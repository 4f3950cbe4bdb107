import type { ComponentProps } from 'preact';

const PATHS = {
  attach: 'M20 12l-7.5 7.5a5 5 0 01-7-7l8-8a3.3 3.3 0 014.7 4.7l-8 8a1.6 1.6 0 01-2.3-2.3L15 8',
  chat: 'M4 5h16v11H10l-4 4v-4H4z',
  check: 'M5 12.5l4.5 4.5L19 7.5',
  close: 'M6 6l12 12M18 6L6 18',
  copy: 'M9 9h11v11H9zM5 15H4V4h11v1',
  down: 'M12 5v14M6 13l6 6 6-6',
  edit: 'M4 20l1-4L16 5l3 3L8 19zM14 7l3 3',
  export: 'M12 4v11M8 11l4 4 4-4M5 20h14',
  file: 'M6 3h8l4 4v14H6zM14 3v4h4',
  import: 'M12 15V4M8 8l4-4 4 4M5 20h14',
  left: 'M14.5 6l-6 6 6 6',
  markdown: 'M6 3h8l4 4v14H6zM9 12h6M9 16h6',
  menu: 'M4 7h16M4 12h16M4 17h16',
  play: 'M8 5l11 7-11 7z',
  plus: 'M12 5v14M5 12h14',
  redo: 'M19 13a7 7 0 11-2.5-6.4L19 9M19 4v5h-5',
  right: 'M9.5 6l6 6-6 6',
  settings: 'M4 8h9M17 8h3M4 16h3M11 16h9M15 5.5v5M9 13.5v5',
  shield: 'M12 3l7 3v6c0 4-3 7.5-7 9-4-1.5-7-5-7-9V6z',
  stop: 'M7 7h10v10H7z',
  terminal: 'M5 7l5 5-5 5M13 17h6',
  trash: 'M5 7h14M10 7V4h4v3M7 7l1 13h8l1-13',
  up: 'M12 19V5M6 11l6-6 6 6',
};

type Name = keyof typeof PATHS;

export function Icon({ name }: { name: Name }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

type Props = { icon: Name; label: string } & ComponentProps<'button'>;

export function IconButton({ icon, label, ...rest }: Props) {
  return (
    <button type="button" class="square quiet" aria-label={label} title={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}
