import { useSyncExternalStore } from 'preact/compat';
import { useCallback, useEffect, useLayoutEffect, useState } from 'preact/hooks';
import type { TranscriptEntry } from 'turnkeep';
import { agentOf, isBridged, isDemo } from './address.js';
import { answerer } from './chat/assistant.js';
import { stillView } from './chat/conversation.js';
import { noteActivity } from './chat/library.js';
import { useConversation } from './chat/use-conversation.js';
import { useSender } from './chat/use-sender.js';
import { useTakeover } from './chat/use-takeover.js';
import { Composer } from './composer/composer.js';
import { Countdown } from './composer/countdown.js';
import { NextTurn, shortName } from './composer/next-turn.js';
import { Starting } from './composer/starting.js';
import { ContextMeter } from './context-meter.js';
import { demoPrompts } from './demo/booking.js';
import { Obstacle } from './obstacle.js';
import { refusal, server } from './served/server.js';
import type { Settings } from './settings.js';
import { Approval } from './transcript/approval.js';
import { Plan } from './transcript/plan.js';
import { Transcript } from './transcript/transcript.js';
import { Unsettled } from './transcript/unsettled.js';
import { useFollow } from './transcript/use-follow.js';
import { IconButton } from './ui/icon.js';
import { focusComposer } from './ui/keys.js';
import { Sentence } from './ui/sentence.js';
import { report } from './ui/toast.js';
import { Welcome } from './welcome.js';

const NOTHING = stillView([]);
const OPENERS = ['What time is it where I am?', 'Write a packing list as a note'];
const AGENT_OPENERS = ['What is in this folder?'];

interface Props {
  id: string;
  title: string | undefined;
  settings: Settings;
  onSettings(): void;
}

/** One conversation: its header, transcript and message box. */
export function Room({ id, title, settings, onSettings }: Props) {
  const [attempt, setAttempt] = useState(0);
  const opened = useConversation(id, settings, attempt);
  const { view = NOTHING, conversation, problem } = opened ?? {};
  const reopen = useCallback(() => setAttempt((count) => count + 1), []);
  useTakeover(id, problem?.kind === 'in_use', reopen);
  const snapshot = useSyncExternalStore(view.subscribe, view.getSnapshot);
  const { entries, isIdle, permission, retry, plan, isStarting, outage } = snapshot;
  const { scroller, isAway, toEnd } = useFollow();
  const { send, resend, overrides, setOverrides } = useSender(conversation, toEnd);

  useEffect(() => {
    if (conversation) noteActivity(id, entries);
  }, [id, conversation, entries.length, isIdle]);

  // The server holds a stop until the agent is up, and then ends the turn that waited for it.
  const [isStopping, setStopping] = useState(false);
  useLayoutEffect(() => setStopping(false), [isStarting]);
  function stop() {
    if (!isStopping) conversation?.stop();
    setStopping(Boolean(isStarting));
  }

  const demo = isDemo(id);
  const needsKey = problem?.kind === 'auth' && !settings.apiKey;
  // A saved conversation that could not be read is not an empty one.
  const isNew = opened && entries.length === 0 && !(problem && title);
  const agent = agentOf(id);
  const hasMenus = conversation && !demo && !agent;
  const { provider, model: usualModel = '' } = answerer(settings);
  const prompts = suggestions(id, entries);
  function suggest(text: string) {
    focusComposer();
    send({ text }).catch(report);
  }

  return (
    <main>
      <header class="bar">
        <IconButton icon="menu" label="Conversations" popovertarget="sidebar" />
        <h1>{title ?? (demo ? 'Booking assistant' : 'New conversation')}</h1>
        {conversation && <ContextMeter conversation={conversation} snapshot={snapshot} />}
      </header>
      {demo && (
        <p class="banner">
          <strong>Offline demo.</strong> The model and the judge are scripted. The core, the gate
          and the store are real.
        </p>
      )}
      {refusal && (
        <p class="banner">
          <Sentence words={refusal.message} />
        </p>
      )}

      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it */}
      <section class="scroller" ref={scroller} tabIndex={0} aria-label="Messages">
        <div class="column">
          {opened && (
            <Transcript
              entries={entries}
              isIdle={isIdle}
              isAsking={Boolean(permission)}
              resend={resend}
              nextModel={hasMenus ? shortName(overrides.model ?? usualModel) : undefined}
            />
          )}
          {isNew && <Welcome id={id} needsKey={needsKey} />}
          {plan && !isIdle && <Plan tasks={plan} />}
          {conversation && permission && (
            <Approval key={permission.id} request={permission} conversation={conversation} />
          )}
          {isIdle &&
            conversation
              ?.unsettled()
              .map((call) => <Unsettled key={call.id} call={call} conversation={conversation} />)}
        </div>
      </section>

      <footer>
        {isAway && (
          <IconButton icon="down" label="Go to the latest" class="square latest" onClick={toEnd} />
        )}
        <div role="status">
          {retry && <Countdown key={retry.until} {...retry} />}
          {isStarting && <Starting name={agent?.name} isStopping={isStopping} />}
          {outage && (
            <p class="notice">
              <Sentence words={outage.message} />
            </p>
          )}
          {problem && (
            <Obstacle
              problem={problem}
              needsKey={needsKey}
              onSettings={onSettings}
              onRetry={reopen}
            />
          )}
        </div>
        {conversation && isIdle && !isStarting && (
          <div class="prompts">
            {prompts.map((text) => (
              <button key={text} type="button" onClick={() => suggest(text)}>
                {text}
              </button>
            ))}
          </div>
        )}
        <Composer
          id={id}
          isOpen={Boolean(conversation)}
          isIdle={isIdle && !isStarting}
          onSend={send}
          onStop={stop}
        >
          {agent && (
            <p class="note place" title={server?.folder}>
              <strong>{agent.name}</strong> in {server?.folder}
            </p>
          )}
          {hasMenus && (
            <NextTurn
              provider={provider}
              usual={usualModel}
              value={overrides}
              onChange={setOverrides}
            />
          )}
        </Composer>
      </footer>
    </main>
  );
}

function suggestions(id: string, entries: readonly TranscriptEntry[]): string[] {
  if (isDemo(id)) return demoPrompts(entries.at(-1)?.text);
  if (entries.length > 0) return [];
  return isBridged(id) ? AGENT_OPENERS : OPENERS;
}
