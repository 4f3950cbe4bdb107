import { useRef, useState } from 'preact/hooks';
import { agentOf, goTo, isBridged, isDemo, newId } from './address.js';
import { activities } from './chat/background.js';
import { fromFile, toFile } from './chat/files.js';
import { rename, type Saved } from './chat/library.js';
import { Dialog } from './ui/dialog.js';
import { download, pickFiles } from './ui/files.js';
import { Icon, IconButton } from './ui/icon.js';
import { report } from './ui/toast.js';

interface Props {
  library: Saved[];
  current: string;
  onDelete(id: string): void;
  onSettings(): void;
}

/** On a narrow screen it is a popover, which gives it Escape and a tap outside for free. */
export function Sidebar({ library, current, onDelete, onSettings }: Props) {
  const nav = useRef<HTMLElement>(null);
  const [renaming, setRenaming] = useState<Saved>();
  const [deleting, setDeleting] = useState<Saved>();
  const activity = activities.use();
  const hide = () => nav.current?.togglePopover(false);

  function open(id: string) {
    hide();
    goTo(id);
  }

  function importFiles(files: File[]) {
    hide();
    for (const file of files) fromFile(file).then(goTo, report);
  }

  return (
    <>
      <nav id="sidebar" ref={nav} popover="auto" aria-label="Conversations">
        <p class="brand">
          <img src="icon.svg" alt="" width="26" height="26" />
          turnkeep
        </p>
        <button type="button" onClick={() => open(newId({ agent: agentOf(current) }))}>
          <Icon name="plus" /> New conversation
        </button>
        <ul>
          {library.map((saved) => (
            <li key={saved.id}>
              <a href={`#${saved.id}`} aria-current={saved.id === current && 'page'} onClick={hide}>
                {activity[saved.id] ? (
                  <span class="badge">{activity[saved.id]}</span>
                ) : (
                  <Kind id={saved.id} />
                )}{' '}
                {saved.title}
              </a>
              <div class="actions">
                <IconButton icon="edit" label="Rename" onClick={() => setRenaming(saved)} />
                <IconButton
                  icon="export"
                  label="Export"
                  onClick={() => toFile(saved).then(download, report)}
                />
                <IconButton icon="trash" label="Delete" onClick={() => setDeleting(saved)} />
              </div>
            </li>
          ))}
        </ul>
        <button type="button" class="quiet" onClick={() => open(newId({ demo: true }))}>
          <Icon name="play" /> Offline demo
        </button>
        <button type="button" class="quiet" onClick={() => pickFiles('.jsonl', importFiles)}>
          <Icon name="import" /> Import
        </button>
        <button type="button" class="quiet" onClick={onSettings}>
          <Icon name="settings" /> Settings
        </button>
      </nav>
      {renaming && (
        <Dialog
          title="Rename conversation"
          action="Save"
          onSubmit={(form) => rename(renaming, String(form.get('title')).trim())}
          onClose={() => setRenaming(undefined)}
        >
          <label class="field">
            Title
            <input name="title" required pattern=".*\S.*" defaultValue={renaming.title} />
          </label>
        </Dialog>
      )}
      {deleting && (
        <Dialog
          title="Delete this conversation?"
          action="Delete"
          isDestructive
          onSubmit={() => onDelete(deleting.id)}
          onClose={() => setDeleting(undefined)}
        >
          <p>
            “{deleting.title}” is erased from{' '}
            {isBridged(deleting.id) ? 'the saved sessions' : 'this browser'} for good.
          </p>
        </Dialog>
      )}
    </>
  );
}

function Kind({ id }: { id: string }) {
  if (isBridged(id)) return <span class="badge ok">{agentOf(id)?.name ?? 'Agent'}</span>;
  return isDemo(id) ? <span class="badge">Demo</span> : null;
}
