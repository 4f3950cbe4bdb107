// What the binding imports. It calls these in the middle of its work, so none may throw.

import { describe, kindOf, TurnkeepError } from '../error.js';
import type { RawReply, RawTask } from '../generated/binding.js';
import type { ErrorKind, Step } from '../generated/types.js';
import { Tenant } from './tenant.js';

/** @internal */
export const host = {
  describe,
  kindOf,
  error: (kind: ErrorKind, message: string) => new TurnkeepError(kind, message),
  timeZone: () => globalThis.Intl?.DateTimeFormat().resolvedOptions().timeZone ?? 'local time',
  fillRandom: (bytes: Uint8Array<ArrayBuffer>): unknown => crypto.getRandomValues(bytes),
  call: (callback: () => void) => callback(),

  addText(steps: Step[], turn: number, index: number, text: string): void {
    steps.push({ turn, index, type: 'text', text });
  },

  addJson(steps: Step[], json: string, text: string | undefined): void {
    steps.push(Object.assign(JSON.parse(json), text && { text }));
  },

  spawn(task: RawTask): void {
    // Only a trap makes a task fail, and the tenant has dealt with that.
    host.finish(task).catch(() => {});
  },

  finish: (task: RawTask) => Tenant.current().drive(task),

  watch(promise: Promise<unknown>, reply: RawReply): void {
    const tenant = Tenant.current();
    void Promise.resolve(promise).then(
      (value) => tenant.attempt(() => reply.send(true, value)),
      (error) => tenant.attempt(() => reply.send(false, error)),
    );
  },

  sleep(milliseconds: number, reply: RawReply): () => void {
    const tenant = Tenant.current();
    let hasFired = false;
    const timer = setTimeout(() => {
      hasFired = true;
      tenant.attempt(() => reply.send(true, undefined));
    }, milliseconds);
    const forget = tenant.onTrap(() => clearTimeout(timer));
    return () => {
      forget();
      clearTimeout(timer);
      if (!hasFired) reply.free();
    };
  },

  abortable() {
    const controller = new AbortController();
    const forget = Tenant.current().onTrap(() => controller.abort());
    return {
      signal: controller.signal,
      end(aborts: boolean): void {
        forget();
        if (aborts) controller.abort();
      },
    };
  },

  // These two log in a microtask, since core may hold a lock and the console may be the
  // application's.

  warn(line: string): void {
    void Promise.resolve().then(() => console.warn(line));
  },

  panicked(message: string): void {
    const tenant: Tenant | undefined = Tenant.current();
    if (!tenant || tenant.failure) return;
    tenant.panic = message;
    void Promise.resolve().then(() => console.error(`turnkeep ${message}`));
  },
};
