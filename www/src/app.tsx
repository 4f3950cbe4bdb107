import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { agentOf, goTo, newId, useConversationId } from './address.js';
import { useLibrary } from './chat/library.js';
import { erase } from './chat/lifetime.js';
import { discardDraft } from './composer/draft.js';
import { Room } from './room.js';
import { currentSettings, isSetting, openSettings } from './settings.js';
import { SettingsDialog } from './settings-dialog.js';
import { Sidebar } from './sidebar/sidebar.js';
import { dismiss, report, Toast } from './ui/toast.js';

export function App() {
  const id = useConversationId();
  const library = useLibrary();
  const settings = currentSettings.use();
  const [doomed, setDoomed] = useState<string>();
  const title = library.find((saved) => saved.id === id)?.title;

  useEffect(() => {
    document.title = title ? `${title} · turnkeep` : 'turnkeep';
  }, [title]);

  useLayoutEffect(dismiss, [id]);

  // An open conversation cannot be deleted, so this tab leaves it first.
  useEffect(() => {
    if (doomed === undefined) return;
    if (doomed === id) return goTo(newId({ agent: agentOf(id) }));
    erase(doomed).then(() => discardDraft(doomed), report);
    setDoomed(undefined);
  }, [doomed, id]);

  return (
    <>
      <Sidebar library={library} current={id} onDelete={setDoomed} />
      <Room key={id} id={id} title={title} settings={settings} onSettings={openSettings} />
      {isSetting.use() && <SettingsDialog />}
      <Toast />
    </>
  );
}
