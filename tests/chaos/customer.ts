// One conversation, as its user and the staff see it.

import { setTimeout as pause } from 'node:timers/promises';
import type { TranscriptEntry } from 'turnkeep';
import { Client, PATIENCE_MS, type Reply, type World } from './client.js';
import type { Dice } from './dice.js';
import type { Accepted } from './oracle.js';

const ROUTE = '/api/chat';
/** Every user has this id for their conversation. */
const ID = 'help';

interface Question {
  order: string;
  call: string;
  turn: number;
  /** After a call that may or may not have run, a typed yes does not count. */
  needsButton: boolean;
}

let lastOrder = 0;
const newOrder = () => `o${++lastOrder}`;

export class Customer {
  readonly #accepted: Accepted = { messages: [], triggers: [], orders: [], wasStopped: false };
  readonly #client: Client;

  constructor(
    readonly world: World,
    readonly user: string,
    readonly dice: Dice,
  ) {
    this.#client = new Client(world, user, dice.fork());
  }

  async converse(): Promise<void> {
    const scenes = [
      this.#chat,
      this.#note,
      this.#agree,
      this.#agree,
      this.#decline,
      this.#race,
      this.#race,
      this.#correct,
    ];
    for (let left = 2 + this.dice.below(4); left > 0; left--) {
      await this.dice.pick(scenes).call(this);
      if (this.dice.oneIn(5)) await this.#trigger();
      await pause(this.dice.below(1_000));
    }
    // It comes last, since a stop that arrives late would rightly void a later yes.
    if (this.dice.oneIn(4)) await this.#stop();
    await this.check();
  }

  /** Waits until nothing is missing. It only reads, so the servers must resume work unprompted. */
  async check(): Promise<void> {
    await this.#until((transcript) => this.world.oracle.complaints(this.#accepted, transcript));
  }

  /** Sends two messages, the second before the first is answered. */
  async #chat(): Promise<void> {
    await this.#say(`say ${newOrder()}`);
    await (await this.#say(`say ${newOrder()}`)).body;
  }

  async #note(): Promise<void> {
    const order = newOrder();
    this.#accepted.orders.push(order);
    this.world.oracle.note('allowed', order);
    await this.#say(`note ${order}`);
    this.world.oracle.note('owed', order);
  }

  async #agree(): Promise<void> {
    const question = await this.#ask('refund');
    this.#mustBe(200, await this.#sayYes(question));
    this.world.oracle.note('owed', question.order);
    // The next message would void the yes.
    await this.check();
  }

  async #decline(): Promise<void> {
    const question = await this.#ask('refund');
    this.#mustBe(
      200,
      await this.dice.pick([
        () => this.#press(question, false),
        () => this.#say(`no ${question.order}`, question.turn),
      ])(),
    );
  }

  /** A yes and a no at once, from two of the user's tabs or from two members of staff. */
  async #race(): Promise<void> {
    const isStaff = this.dice.oneIn(2);
    const question = await this.#ask(isStaff ? 'escalate' : 'refund');
    const { oracle } = this.world;
    oracle.note('allowed', question.order);
    oracle.note('fault', 'racing-answers');
    const answer = async (verdict: boolean, delayMs: number) => {
      await pause(delayMs);
      const { status, body } = isStaff
        ? await this.#client.postBadly('/staff', { id: ID, call: question.call, verdict })
        : await this.#press(question, verdict);
      if (status !== 409) this.#mustBe(200, { status });
      if ((await body)?.includes('"type":"finish"'))
        oracle.note(verdict ? 'owed' : 'declined', question.order);
    };
    await Promise.all([true, false].map((verdict) => answer(verdict, this.dice.below(10))));
    await this.check();
  }

  /** A yes and "wait" at about the same time, in either order. */
  async #correct(): Promise<void> {
    const question = await this.#ask('refund');
    const delays = [this.dice.below(30), this.dice.below(60)];
    const yes = pause(delays[0]).then(() => this.#sayYes(question));
    const wait = pause(delays[1]).then(async () => {
      await this.#say(`wait ${question.order}`, question.turn);
      this.world.oracle.note('voided', question.order);
    });
    await Promise.all([yes, wait]);
  }

  async #stop(): Promise<void> {
    const question = await this.#ask('refund');
    await this.check();
    this.#mustBe(200, await this.#sayYes(question));
    this.#accepted.wasStopped = true;
    this.#mustBe(204, await this.#client.post(`${ROUTE}/${ID}/stop`, {}));
    this.world.oracle.note('voided', question.order);
  }

  async #trigger(): Promise<void> {
    const event = `event-${newOrder()}`;
    this.#mustBe(200, await this.#client.postBadly('/trigger', { id: ID, event }));
    this.#accepted.triggers.push(event);
  }

  async #ask(tool: string): Promise<Question> {
    const order = newOrder();
    this.#accepted.orders.push(order);
    await (await this.#say(`${tool} ${order}`)).body;
    let question: Question | undefined;
    await this.#until((transcript) => {
      const needsButton = transcript.some((it) =>
        it.toolCalls.some(({ status }) => status === 'unknown'),
      );
      for (const { turn, toolCalls } of transcript) {
        const call = toolCalls.find(({ args, pending }) => pending && Object(args).order === order);
        if (call) question = { order, call: call.id, turn, needsButton };
      }
      return question ? [] : [`there is no question about ${order}`];
    });
    return question as Question;
  }

  #sayYes(question: Question): Promise<Reply> {
    this.world.oracle.note('allowed', question.order);
    return this.dice.oneIn(2) || question.needsButton
      ? this.#press(question, true)
      : this.#say(`yes ${question.order}`, question.turn);
  }

  #press({ call }: Question, approved: boolean): Promise<Reply> {
    const part = {
      type: 'tool-refund',
      toolCallId: call,
      state: 'approval-responded',
      approval: { id: call, approved },
    };
    return this.#client.postBadly(ROUTE, {
      id: ID,
      messages: [{ id: 'reply', role: 'assistant', parts: [part] }],
    });
  }

  async #say(text: string, after = 0): Promise<Reply> {
    const message = { id: text, role: 'user', parts: [{ type: 'text', text }] };
    const reply = await this.#client.postBadly(ROUTE, { id: ID, messages: [message], after });
    this.#mustBe(200, reply);
    this.#accepted.messages.push(text);
    return reply;
  }

  #mustBe(status: number, reply: { status: number }): void {
    if (reply.status !== status) throw new Error(`${this.user} got ${reply.status}, not ${status}`);
  }

  /** Reads the transcript until `complain` finds nothing wrong with it. */
  async #until(complain: (transcript: TranscriptEntry[]) => string[]): Promise<void> {
    for (const deadline = performance.now() + PATIENCE_MS; ; await pause(400)) {
      const body = await (await this.#client.post('/transcript', { id: ID })).body;
      if (body === undefined) continue;
      const complaints = complain(JSON.parse(body));
      if (complaints.length === 0) return;
      if (performance.now() > deadline)
        throw new Error(`${this.user}: ${complaints.join('; ')}\n${body}`);
    }
  }
}
