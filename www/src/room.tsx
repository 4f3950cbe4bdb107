import { useSyncExternalStore } from 'preact/compat';
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import type { TranscriptEntry } from 'turnkeep';
import { agentOf, isBridged, isDemo } from './address.js';
import { answerer } from './chat/assistant.js';
import { isAtRest, questionOf, stillView } from './chat/conversation.js';
import { warnings } from './chat/files.js';
import { noteActivity } from './chat/library.js';
import { useActions } from './chat/use-actions.js';
import { useConversation } from './chat/use-conversation.js';
import { useOverrides } from './chat/use-overrides.js';
import { useTakeover } from './chat/use-takeover.js';
import { Composer } from './composer/composer.js';
import { NextTurn, shortName } from './composer/next-turn.js';
import { ContextMeter } from './context-meter.js';
import { demoPrompts } from './demo/booking.js';
import { Obstacle } from './obstacle.js';
import { AgentChoices } from './served/choices.js';
import { Handover } from './served/handover.js';
import { refusal, server } from './served/server.js';
import type { Settings } from './settings.js';
import { Status } from './status.js';
import { Approval } from './transcript/approval.js';
import { Plan } from './transcript/plan.js';
import { Transcript } from './transcript/transcript.js';
import { Unsettled } from './transcript/unsettled.js';
import { useFollow } from './transcript/use-follow.js';
import { IconButton } from './ui/icon.js';
import { Sentence } from './ui/sentence.js';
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
  const { opened, isOutdated, reopen } = useConversation(id, settings);
  const { view = NOTHING, problem } = opened ?? {};
  useTakeover(id, problem?.kind === 'in_use', reopen);
  const screen = useSyncExternalStore(view.subscribe, view.getSnapshot);
  const { entries, isIdle, plan, isStarting, isElsewhere } = screen;
  const conversation = isElsewhere ? undefined : opened?.conversation;
  const { scroller, isAway, toEnd } = useFollow();
  const { provider, model: usualModel = '' } = answerer(settings);
  const { overrides, choose, markUsed } = useOverrides(id, usualModel, screen);
  function onStarted() {
    markUsed();
    toEnd();
  }
  const actions = useActions(conversation, { overrides, isOutdated, onStarted });

  useEffect(() => {
    if (opened?.conversation) noteActivity(id, entries);
  }, [id, opened, entries.length, entries.at(-1)?.turn, isIdle]);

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
  const question = questionOf(screen);
  const prompts = conversation && isAtRest(screen) && !question ? suggestions(id, entries) : [];
  const banners = [...(warnings.use()[id] ?? []), ...(refusal ? [refusal.message] : [])];

  return (
    <main>
      <header class="bar">
        <IconButton icon="menu" label="Conversations" popovertarget="sidebar" />
        <h1>{title ?? (demo ? 'Booking assistant' : 'New conversation')}</h1>
        {conversation?.release && entries.length > 0 && <Handover release={conversation.release} />}
        {conversation && (
          <ContextMeter
            conversation={conversation}
            screen={screen}
            keeper={agent?.keepsContext ? agent.name : undefined}
          />
        )}
      </header>
      {demo && (
        <p class="banner">
          <strong>Offline demo.</strong> The model and the judge are scripted. The core, the gate
          and the store are real.
        </p>
      )}
      {banners.map((words) => (
        <p key={words} class="banner">
          <Sentence words={words} />
        </p>
      ))}

      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it */}
      <section class="scroller" ref={scroller} tabIndex={0} aria-label="Messages">
        <div class="column">
          {opened && (
            <Transcript
              screen={screen}
              revisions={actions.revisions}
              nextModel={hasMenus ? shortName(overrides.model ?? usualModel) : undefined}
            />
          )}
          {isNew && <Welcome id={id} needsKey={needsKey} />}
          {plan && !isIdle && <Plan tasks={plan} />}
          {conversation && question && (
            <Approval
              key={question.id}
              request={question}
              conversation={conversation}
              onAnswer={actions.answer}
            />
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
          <Status
            screen={screen}
            agent={agent?.name}
            isStopping={isStopping}
            isOutdated={isOutdated}
          />
          {problem && (
            <Obstacle
              problem={problem}
              needsKey={needsKey}
              onSettings={onSettings}
              onRetry={reopen}
            />
          )}
        </div>
        <div class="prompts">
          {prompts.map((text) => (
            <button key={text} type="button" onClick={() => actions.suggest(text)}>
              {text}
            </button>
          ))}
        </div>
        <Composer
          id={id}
          isLoading={!opened}
          isOpen={Boolean(conversation)}
          isEmpty={entries.length === 0}
          isIdle={!conversation || isAtRest(screen)}
          onSend={actions.send}
          onStop={stop}
        >
          {agent && (
            <p class="note place" title={server?.folder}>
              <strong>{agent.name}</strong> in {server?.folder}
            </p>
          )}
          {conversation?.choose && !isStarting && (
            <AgentChoices choices={screen.choices} choose={conversation.choose} />
          )}
          {hasMenus && (
            <NextTurn provider={provider} usual={usualModel} value={overrides} onChange={choose} />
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
