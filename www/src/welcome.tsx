import { agentOf, goTo, isBridged, isDemo, newId } from './address.js';
import { type Agent, server } from './served/server.js';
import { Icon } from './ui/icon.js';

export function Welcome({ id, needsKey }: { id: string; needsKey: boolean }) {
  if (isDemo(id)) {
    return (
      <section class="welcome">
        <h2>No booking without a yes.</h2>
        <p>
          This assistant is too eager: it tries to book at every chance. Watch the gate refuse it
          until you have agreed to that very booking.
        </p>
      </section>
    );
  }
  const agent = agentOf(id);
  return (
    <section class="welcome">
      <h2>A conversation that keeps.</h2>
      <p>
        {isBridged(id)
          ? `Work with ${agent?.name ?? 'an agent'}. Reload the page or close it: the turn goes on, and the conversation is saved where the terminal finds it too.`
          : 'Talk with a model. Stop it, reload the page or lose the network: what was said stays in this browser, and you go on from there.'}
      </p>
      {server?.agents[0] && (
        <fieldset class="choice" aria-label="Who answers">
          <Choice isChosen={!isBridged(id)} />
          {server.agents.map((offered) => (
            <Choice key={offered.id} agent={offered} isChosen={offered === agent} />
          ))}
        </fieldset>
      )}
      {needsKey && (
        <button type="button" class="primary" onClick={() => goTo(newId({ demo: true }))}>
          <Icon name="play" /> Try the demo, no key needed
        </button>
      )}
    </section>
  );
}

function Choice({ agent, isChosen }: { agent?: Agent; isChosen: boolean }) {
  return (
    <button
      type="button"
      class="quiet"
      aria-pressed={isChosen}
      onClick={() => isChosen || goTo(newId({ agent }))}
    >
      <Icon name={agent ? 'terminal' : 'chat'} /> {agent?.name ?? 'Model'}
    </button>
  );
}
