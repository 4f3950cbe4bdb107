import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { agentOf, goTo, newId, useConversationId } from './address.js';
import { useLibrary } from './chat/library.js';
import { erase } from './chat/lifetime.js';
import { Room } from './room.js';
import { storedSettings } from './settings.js';
import { SettingsDialog } from './settings-dialog.js';
import { Sidebar } from './sidebar.js';
import { dismiss, report, Toast } from './ui/toast.js';

export function App() {
  const id = useConversationId();
  const library = useLibrary();
  const [settings, setSettings] = useState(storedSettings);
  const [isSetting, setSetting] = useState(false);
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
    erase(doomed).catch(report);
    setDoomed(undefined);
  }, [doomed, id]);

  const onSettings = () => setSetting(true);
  return (
    <>
      <Sidebar library={library} current={id} onDelete={setDoomed} onSettings={onSettings} />
      <Room key={id} id={id} title={title} settings={settings} onSettings={onSettings} />
      {isSetting && (
        <SettingsDialog
          settings={settings}
          onSave={setSettings}
          onClose={() => setSetting(false)}
        />
      )}
      <Toast />
    </>
  );
}
