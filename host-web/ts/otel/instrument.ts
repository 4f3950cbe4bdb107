import type { Conversation } from '../conversation.js';
import type { Hooks } from '../options.js';
import type { Setup } from '../setup.js';
import type { Spans } from './spans.js';

/** @internal Tells `spans` what a conversation does, and runs its functions under the turn's span. */
export function instrument(setup: Setup, conversation: Conversation, spans: Spans): Setup {
  function inTurn<F extends ((...args: never[]) => unknown) | undefined>(work: F): F {
    return (work && ((...args: never[]) => spans.inTurn(() => work(...args)))) as F;
  }

  const hook = (name: keyof Hooks) => inTurn(setup.hook(name));
  const hooks: Record<keyof Hooks, ReturnType<typeof hook>> = {
    beforeTurn: hook('beforeTurn'),
    beforeTool: hook('beforeTool'),
    async afterTool(json, signal) {
      spans.endTool(JSON.parse(json));
      return hook('afterTool')?.(json, signal);
    },
    async afterTurn(json, signal) {
      // The hook is called within the span, which must end even if the hook never does.
      const done = hook('afterTurn')?.(json, signal);
      spans.endTurn(JSON.parse(json));
      return done;
    },
  };

  conversation.followers.add({
    onLeave: (failure) => failure && spans.cutShort(failure.kind),
    onReturn() {},
    onClose() {},
  });

  return {
    ...setup,
    async turnStarted(json) {
      const [turn, prompt] = JSON.parse(json);
      spans.startTurn(conversation.id, turn, prompt);
    },
    transport: { ...setup.transport, isPlain: false, post: inTurn(setup.transport.post) },
    credentials: inTurn(setup.credentials),
    onPermission: inTurn(setup.onPermission),
    system: inTurn(setup.system),
    judge: inTurn(setup.judge),
    facts: inTurn(setup.facts),
    parseAnswer: inTurn(setup.parseAnswer),
    router: inTurn(setup.router),
    hook: (name) => hooks[name],
    tool(name) {
      const tool = setup.tool(name);
      if (!tool) return tool;
      return {
        ...tool,
        parse: inTurn(tool.parse),
        describe: inTurn(tool.describe),
        run: (args, signal, raw) =>
          tool.run(args, signal, raw, (id, run) => spans.runTool({ id, name, args }, run)),
      };
    },
  };
}
