import { useRef, useState } from 'preact/hooks';
import { agentOf, goTo, isBridged, newId } from '../address.js';
import { activities } from '../chat/background.js';
import { fromFile, toFile } from '../chat/files.js';
import { rename, type Saved } from '../chat/library.js';
import { discardDraft, leftDrafts } from '../composer/draft.js';
import { openSettings } from '../settings.js';
import { Dialog } from '../ui/dialog.js';
import { download, pickFiles } from '../ui/files.js';
import { Icon, IconButton } from '../ui/icon.js';
import { report } from '../ui/toast.js';
import { toMarkdownFile } from './document.js';
import { Row } from './row.js';
import { useSearch } from './search.js';

/** The list shows this many conversations, and as many more at each request. */
const PAGE = 50;

interface Props {
  library: Saved[];
  current: string;
  onDelete(id: string): void;
}

/** On a narrow screen it is a popover, which gives it Escape and a tap outside for free. */
export function Sidebar({ library, current, onDelete }: Props) {
  const nav = useRef<HTMLElement>(null);
  const [renaming, setRenaming] = useState<Saved>();
  const [deleting, setDeleting] = useState<Saved>();
  const activity = activities.use();
  const [query, setQuery] = useState('');
  const [isInBox, setInBox] = useState(false);
  const [shown, setShown] = useState(PAGE);
  const isAsked = query.trim() !== '';
  const { found, isDone, unread } = useSearch(library, query, isInBox || isAsked);
  // Nothing else leads back to a conversation in which nothing was sent.
  const drafts = leftDrafts
    .use()
    .filter(({ id }) => !isAsked && id !== current && !library.some((saved) => saved.id === id));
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
        <search class="field">
          <input
            type="search"
            aria-label="Search conversations"
            placeholder="Search"
            value={query}
            onInput={(event) => {
              setQuery(event.currentTarget.value);
              setShown(PAGE);
            }}
            onFocus={() => setInBox(true)}
            onBlur={() => setInBox(false)}
          />
          <p class="note" aria-live="polite">
            {isAsked && (isDone ? `${found.length || 'None'} found` : 'Searching…')}
            {isAsked && unread > 0 && `, and ${unread} could not be read`}
          </p>
        </search>
        <ul>
          {drafts.map((draft) => (
            <Row key={draft.id} saved={draft} state="Draft" isCurrent={false} onOpen={hide}>
              <IconButton icon="trash" label="Discard" onClick={() => discardDraft(draft.id)} />
            </Row>
          ))}
          {found.slice(0, shown).map((saved) => (
            <Row
              key={saved.id}
              saved={saved}
              state={activity[saved.id]}
              isCurrent={saved.id === current}
              onOpen={hide}
            >
              <IconButton icon="edit" label="Rename" onClick={() => setRenaming(saved)} />
              <IconButton
                icon="export"
                label="Export"
                onClick={() => toFile(saved).then(download, report)}
              />
              <IconButton
                icon="markdown"
                label="Export as Markdown"
                onClick={() => toMarkdownFile(saved).then(download, report)}
              />
              <IconButton icon="trash" label="Delete" onClick={() => setDeleting(saved)} />
            </Row>
          ))}
          {found.length > shown && (
            <li>
              <button type="button" class="quiet" onClick={() => setShown(shown + PAGE)}>
                Show more
              </button>
            </li>
          )}
        </ul>
        <button type="button" class="quiet" onClick={() => open(newId({ demo: true }))}>
          <Icon name="play" /> Offline demo
        </button>
        <button type="button" class="quiet" onClick={() => pickFiles('.jsonl', importFiles)}>
          <Icon name="import" /> Import
        </button>
        <button type="button" class="quiet" onClick={openSettings}>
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
            {isBridged(deleting.id) ? "turnkeep's saved sessions" : 'this browser for good'}.
            {isBridged(deleting.id) &&
              agentOf(deleting.id)?.keepsContext !== false &&
              ' A coding agent keeps its own copy, which turnkeep cannot erase.'}
          </p>
        </Dialog>
      )}
    </>
  );
}
