import {
  all,
  any,
  argEq,
  type ChatOptions,
  calledOk,
  confirmed,
  decided,
  eq,
  type Guard,
  isSet,
  not,
  type Tool,
} from 'turnkeep';
import { call, expect, failure, first, NO, results, test, YES } from './fixtures.js';

const tool = { description: 'Does it', run: () => 'done' };
const decisions = {
  refund: { type: 'boolean', instructions: 'Is money wanted back?' },
  team: { type: 'choice', instructions: 'Who handles it?', criteria: ['billing', 'support'] },
  anger: { type: 'score', instructions: 'How upset?', criteria: ['calm', 'annoyed', 'furious'] },
} as const;

const judge = () => ({
  refund: { probability: 0.01 },
  team: { choice: 'billing', confidence: 0.9 },
  anger: { score: 1, confidence: 0.9 },
});

// A guard that holds, and a similar one that does not.
const pairs: [string, Guard, Guard][] = [
  ['decided', decided('team'), decided('refund')],
  ['decided no', decided('refund', false), decided('refund', true)],
  ['decided option', decided('team', 'billing'), decided('team', 'support')],
  ['decided at least', decided('anger', { atLeast: 1 }), decided('anger', { atLeast: 2 })],
  ['decided at most', decided('anger', { atMost: 1 }), decided('anger', { atMost: 0 })],
  ['isSet', isSet('slot.time'), isSet('slot.day')],
  ['eq', eq('slot.time', '19:00'), eq('slot.time', '20:00')],
  ['argEq', argEq('at', 'slot.time'), argEq('at', 'slot')],
  ['calledOk', calledOk('search'), calledOk('barred')],
  ['all', all(isSet('slot'), decided('team')), all(isSet('slot'), decided('refund'))],
  ['any', any(isSet('day'), decided('team')), any(isSet('day'), decided('refund'))],
  ['not', not(decided('refund')), not(decided('team'))],
];
for (const [name, holds, fails] of pairs) {
  test(`${name} admits and refuses, on a tool and in a rule`, async ({ mock, open }) => {
    const args = { at: '19:00' };
    await mock.reply(call('search'), call('allowed', args), call('barred', args), { text: 'Ok' });
    const chat = await open({
      tools: { search: tool, allowed: { ...tool, when: holds }, barred: tool },
      rules: { 'bar*': { when: fails } },
      decisions,
      judge,
    });
    chat.state().set('slot', { time: '19:00' });
    const statuses = (await results(chat.send('Go'))).map(([status]) => status);
    expect(statuses).toEqual(['ok', 'ok', 'refused']);
  });
}

class Guarded {
  description = 'Does it';
  get when() {
    return isSet('never');
  }
  run() {
    return 'done';
  }
}

const inherited: Record<string, Partial<ChatOptions>> = {
  'a getter of its class': { tools: { book: new Guarded() } },
  'an inherited field': { tools: { book: Object.create({ ...tool, when: isSet('never') }) } },
  'inherited rules': { tools: { book: tool }, rules: Object.create({ book: 'deny' }) },
};

for (const [name, options] of Object.entries(inherited)) {
  test(`a call is refused by ${name}`, async ({ mock, open }) => {
    await mock.reply(call('book'), { text: 'Ok' });
    const [[status] = []] = await results((await open(options)).send('Go'));
    expect(status).toBe('refused');
  });
}

// Each directive fails the type check if its line compiles.
const mistakes: [Partial<Tool>, string][] = [
  // @ts-expect-error: the builder is not called
  [{ when: confirmed }, 'cannot be a function'],
  // @ts-expect-error: misspelt
  [{ when: 'confirm' }, '`confirm`'],
  // @ts-expect-error: a guard is data, not a test
  [{ when: true }, 'a guard is'],
  // @ts-expect-error: no such option
  [{ when: confirmed({ threshold: 0.9 }) }, '`threshold`'],
  // @ts-expect-error: a score needs bounds
  [{ when: decided('anger', 2) }, 'an expected answer is'],
  // @ts-expect-error: at least one of them
  [{ when: decided('anger', {}) }, 'at_most'],
  // @ts-expect-error: guards come one by one
  [{ when: all([isSet('a')]) }, 'tools.book.when'],
  // @ts-expect-error: an id is not a guard
  [{ when: not('refund') }, '`refund`'],
  // @ts-expect-error: not a value
  [{ when: eq('a', undefined) }, '`eq` takes'],
  // @ts-expect-error: a guard is not a rule
  [{ rule: confirmed() }, '`allow`'],
  // @ts-expect-error: a doubt never admits
  [{ when: confirmed(), unsure: 'allow' }, '`refuse`'],
  [{ when: decided('refnud') }, 'unknown question `refnud`'],
  [{ when: not(confirmed()) }, '`confirmed` under `not`'],
];
for (const [mistake, words] of mistakes) {
  test(`a wrong guard is rejected with ${words}`, async ({ open }) => {
    const opening = open({ decisions, tools: { book: { ...tool, ...mistake } } });
    await expect(opening).rejects.toEqual(failure('config', words));
  });
}

test('a flow moves on an answer, and its stage bars tools', async ({ mock, open }) => {
  await mock.reply(call('book'), { text: 'Booked' }, call('book'), { text: 'We will call' });
  await mock.decide(NO, YES);
  const flow: ChatOptions['flow'] = {
    stages: [
      { id: 'booking', next: [{ to: 'handoff', when: decided('refund') }] },
      { id: 'handoff', instructions: 'Say that a colleague will call.', tools: [] },
    ],
  };
  expect((await open()).stage()).toBeUndefined();
  const chat = await open({ tools: { book: tool }, decisions, flow });
  expect(await results(chat.send('Book'))).toEqual([['ok', 'done']]);
  expect(chat.stage()).toBe('booking');

  const turn = chat.send('I want my money back');
  expect((await first(turn, 'stage')).id).toBe('handoff');
  expect(await results(turn)).toEqual([['refused', expect.stringContaining('stage `handoff`')]]);
  expect(chat.stage()).toBe('handoff');
  expect((await mock.lastRequest()).body).toContain('a colleague will call');
});
