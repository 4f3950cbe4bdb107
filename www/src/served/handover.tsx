import { useState } from 'preact/hooks';
import { Dialog } from '../ui/dialog.js';
import { IconButton } from '../ui/icon.js';
import { report } from '../ui/toast.js';

/** Has the server let go of a conversation, and shows the command that goes on with it. */
export function Handover({ release }: { release(): Promise<string> }) {
  const [command, setCommand] = useState<string>();
  return (
    <>
      <IconButton
        icon="terminal"
        label="Continue in the terminal"
        onClick={() => release().then(setCommand, report)}
      />
      {command && (
        <Dialog
          title="Continue in the terminal"
          action="Copy"
          onSubmit={async () => navigator.clipboard?.writeText(command).catch(report)}
          onClose={() => setCommand(undefined)}
        >
          <p>The server has let go of this conversation. Run this, and the page follows along:</p>
          <pre class="script command">{command}</pre>
        </Dialog>
      )}
    </>
  );
}
