// What turnkeep promises of every coding agent, on each of five real ones in its default settings.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { AGENTS } from './agents.mjs';
import { startWorld } from './world.mjs';

const POLICY = `
  [rules]
  "acp:edit" = { paths = ["src"] }
  "acp:execute" = { commands = ["npm test"] }
  "acp:*" = "deny"`;

for (const [name, agent] of Object.entries(AGENTS)) {
  const scenario = (title, run) =>
    test(title, async (context) => {
      const world = await startWorld(name, agent);
      context.after(world.close);
      await run(world, (file) => agent.write(world.path(file)));
    });
  const exits = (run, status) => assert.equal(run.status, status, run.stderr);

  describe(name, () => {
    scenario('a turn reports its usage, and a new process resumes the session', async ({ model, chat }) => {
      model.script.push({ text: 'The word is plum.' });
      const first = await chat({}, 'Pick a word');
      exits(first, 0);
      assert.equal(first.ends[0].text, 'The word is plum.');
      const { promptTokens, cachedTokens } = first.ends[0].usage;
      assert.deepEqual([promptTokens, cachedTokens], [100, 60]);
      exits(await chat({}, 'Which was it?'), 0);
      assert.match(model.requests.at(-1), /The word is plum.*Which was it/);
    });

    scenario('an edit is allowed, and is remembered after a cancel', async (world, write) => {
      world.model.script.push(write('kept.txt'), { text: 'Halfway there.\n\n', stalls: true });
      exits(await world.chat({ flags: ['--approve', 'all'], stopAt: 'Halfway' }, 'Write it'), 130);
      assert(world.has('kept.txt'));
      assert.match(world.show(), /\[gate\] admitted kept.txt: --approve all/);
      exits(await world.chat({}, 'What did you do?'), 0);
      assert.match(world.model.requests.at(-1), /Write it.*kept\.txt.*What did you do/);
    });

    for (const [by, options] of [
      ['a rule', { rules: 'rules."acp:edit" = "deny"', flags: ['--approve', 'all'] }],
      ['--approve none', { flags: ['--approve', 'none'] }],
    ]) {
      scenario(`an edit is stopped by ${by}`, async (world, write) => {
        world.model.script.push(write('a.txt'));
        const run = await world.chat(options, 'Write it');
        assert(!world.has('a.txt'));
        assert.match(run.stderr, /refused: acp:edit a.txt/);
        exits(run, agent.goesOnAfterRefusal ? 0 : 4);
      });
    }

    scenario('a secret of the environment does not reach its model', async (world) => {
      world.model.script.push(agent.run('printenv SHOP_DATABASE'));
      exits(await world.chat({ flags: ['--approve', 'all'] }, 'Which database?'), 0);
      assert.match(world.model.requests.at(-1), /app:\[hidden\]@db/);
      assert.doesNotMatch(world.model.requests.join(), /open-sesame/);
    });

    scenario('only `src` is edited, and only `npm test` runs', async (world, write) => {
      world.model.script.push(write('src/a.txt'), agent.run('npm test'));
      exits(await world.chat({ rules: POLICY }, 'Work'), 0);
      assert(world.has('src/a.txt') && world.has('tested'));
      assert.match(world.show(), /admitted src\/a.txt: a rule.*admitted npm test: a rule/s);
      assert.match(world.show('--json'), /all 42 passed/);

      const attempts = [
        write('x'),
        agent.write(`${world.path('src')}/../x`),
        write('src/up/x'),
        agent.run('npm test && touch x'),
        agent.run('npm test $(touch x)'),
        ...(agent.patches ?? []),
      ];
      // One to a turn, since most agents end theirs at a refusal.
      const prompts = attempts.map((attempt, index) => {
        world.model.onPrompt.set(`Attempt ${index}`, attempt);
        return `Attempt ${index}`;
      });
      const { stderr, ends } = await world.chat({ rules: POLICY }, ...prompts);
      assert(!world.has('x') && !world.has('src/b.txt') && world.has('src/old.txt'), stderr);
      assert.deepEqual([world.model.onPrompt.size, ends.filter((end) => end.error)], [0, []]);
      assert.equal(stderr.match(/refused: /g).length, attempts.length, stderr);
    });
  });
}
