import { goTo, newId } from './address.js';
import { Icon } from './ui/icon.js';

export function Welcome({ isDemo, needsKey }: { isDemo: boolean; needsKey: boolean }) {
  if (isDemo) {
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
  return (
    <section class="welcome">
      <h2>A conversation that keeps.</h2>
      <p>
        Talk with Gemini. Stop it, reload the page or lose the network: what was said stays in this
        browser, and you go on from there.
      </p>
      {needsKey && (
        <button type="button" class="primary" onClick={() => goTo(newId({ demo: true }))}>
          <Icon name="play" /> Try the demo, no key needed
        </button>
      )}
    </section>
  );
}
