// What must hold, judged from a record that turnkeep never sees. The tools and the customers all
// append to one file, which gives their events one order and survives a kill.

import { appendFileSync, openSync, readFileSync } from 'node:fs';
import type { TranscriptEntry } from 'turnkeep';

/** What the servers have acknowledged to one customer. */
export interface Accepted {
  messages: string[];
  triggers: string[];
  /** The orders that the customer asked a tool for. */
  orders: string[];
  wasStopped: boolean;
}

/**
 * What a customer records about an order:
 * - `allowed`: a yes is about to be sent, so the tool may run.
 * - `owed`: a yes was accepted, so the tool must run.
 * - `voided`: a correction or a stop was accepted, so the tool may no longer start.
 * - `declined`: a no was accepted, so the tool must never run.
 */
type Fact = 'allowed' | 'owed' | 'voided' | 'declined';

export class Oracle {
  readonly faults: Record<string, number> = {};
  readonly violations = new Set<string>();
  /** How the orders came out, to show what the run has covered. */
  readonly outcomes = new Map<string, string>();
  readonly #facts = new Set<string>();
  readonly #reader: number;
  #rest = '';

  constructor(readonly path: string) {
    this.#reader = openSync(path, 'a+');
  }

  get faultCount(): number {
    return Object.values(this.faults).reduce((sum, count) => sum + count, 0);
  }

  note(event: Fact | 'fault', subject: string): void {
    appendFileSync(this.path, `${event} ${subject}\n`);
  }

  /** Reads what has been recorded since the last call, and checks each run of a tool. */
  catchUp(): void {
    const lines = (this.#rest + readFileSync(this.#reader, 'utf8')).split('\n');
    this.#rest = lines.pop() ?? '';
    for (const [event, subject = '', pid] of lines.map((line) => line.split(' '))) {
      const has = (fact: string) => this.#facts.has(`${fact} ${subject}`);
      const fails = (what: string) => this.violations.add(`the tool of ${subject} ${what}`);
      if (event === 'fault') this.faults[subject] = (this.faults[subject] ?? 0) + 1;
      if (event === 'admitted' && has('voided')) this.#facts.add(`late in ${pid} ${subject}`);
      if (event === 'ran') {
        if (has('ran')) fails('ran twice');
        if (!has('allowed')) fails('ran without a yes');
        if (has(`late in ${pid}`)) fails('ran though a correction came before its start');
      }
      this.#facts.add(`${event} ${subject}`);
      if (has('ran') && has('declined')) fails('ran though the answer was no');
    }
  }

  /** What is still wrong with a conversation. In the end nothing may be. */
  complaints(accepted: Accepted, transcript: TranscriptEntry[]): string[] {
    this.catchUp();
    const complaints: string[] = [];
    const texts = (role: string) =>
      transcript.filter((it) => it.role === role).map((it) => it.text);
    for (const [role, sent] of [
      ['user', accepted.messages],
      ['trigger', accepted.triggers],
    ] as const) {
      const [want, got] = [sent, texts(role)].map((list) => [...list].sort().join(', '));
      if (want !== got) complaints.push(`accepted ${want}; stored ${got}`);
    }

    for (const [place, { role, text }] of transcript.entries()) {
      if (role !== 'user' && role !== 'trigger') continue;
      const later = transcript.slice(place + 1);
      const next = later.findIndex((it) => it.role === 'user');
      const reply = next < 0 || role === 'trigger' ? later : later.slice(0, next);
      const endings = ['done', 'waiting', ...(accepted.wasStopped ? ['cancelled'] : [])];
      const isOver = reply.some(({ status }) => endings.includes(`${status}`));
      const isHeard =
        !text.startsWith('say') || reply.some((it) => it.text.includes(`Heard ${text}`));
      if (!isOver || !isHeard) complaints.push(`"${text}" has no answer`);
    }

    const calls = transcript.flatMap((entry) => entry.toolCalls);
    for (const order of accepted.orders) {
      const has = (fact: string) => this.#facts.has(`${fact} ${order}`);
      const statuses = calls
        .filter(({ args }) => Object(args).order === order)
        .map((it) => it.status);
      const outcome = (['ok', 'unknown'] as const).find((status) => statuses.includes(status));
      if (outcome === 'ok' && !has('ran')) complaints.push(`${order} is ok, and never ran`);
      if (!outcome && has('ran')) complaints.push(`${order} ran, and the log does not say so`);
      if (!outcome && has('owed')) complaints.push(`the accepted yes to ${order} is lost`);
      this.outcomes.set(order, outcome ?? 'not run');
    }
    return complaints;
  }
}
