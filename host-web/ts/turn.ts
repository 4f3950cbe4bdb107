import { TurnkeepError } from './error.js';
import type { RawTurn } from './generated/binding.js';
import type { JsonValue, Step, TurnEnd } from './generated/types.js';
import type { Parser } from './schemas/parser.js';
import { StepLog } from './step-log.js';
import { Progress } from './steps.js';
import { checkStack, type Tenant } from './wasm/tenant.js';

/** The last step of a turn. */
export type TurnEndStep<Output = JsonValue> = Omit<
  Extract<Step, { type: 'turn_end' }>,
  'output'
> & {
  /** What the response schema made of the answer, if one is set and the turn is `done`. */
  output?: Output;
};

/**
 * One message's turn: its steps, from `turn_start` to `turn_end`.
 *
 * The turn runs whether or not it is read, and leaving a loop does not cancel it. Every loop over
 * it, or over its `text`, starts from the beginning.
 */
export class Turn<Output = JsonValue> implements AsyncIterable<Step> {
  /** The `turn_end` step. It resolves for a failed or cancelled turn too: look at its `status`. */
  readonly result: Promise<TurnEndStep<Output>>;

  #cancel: (() => void) | undefined;
  readonly #log: StepLog;

  /** @internal */
  constructor(raw: RawTurn, tenant: Tenant, answer: Parser | undefined) {
    this.#cancel = () => tenant.attempt(() => raw.cancel());
    this.#log = new StepLog({ raw: tenant.run(() => raw.steps()), tenant });
    this.result = this.#collect(raw, tenant).then(async (end) =>
      answer && end.status === 'done' ? { ...end, output: await outputOf(end, answer) } : end,
    ) as Promise<TurnEndStep<Output>>;
  }

  /**
   * The answer, piece by piece. It throws unless the turn ends `done` or `waiting`, so a plain loop
   * cannot take a cut answer for a whole one. It also throws if text that it gave is withdrawn, while
   * the turn goes on to its `result`. A blank line parts the replies before and after a tool call.
   */
  get text(): AsyncIterable<string> {
    return { [Symbol.asyncIterator]: () => this.#log.read(textReader()) };
  }

  /** Cancels this turn and no other. A message that is still queued is withdrawn. */
  cancel(): void {
    checkStack();
    this.#cancel?.();
  }

  [Symbol.asyncIterator](): AsyncIterator<Step> {
    return this.#log.read((step) => step);
  }

  /** @internal The steps as they come, all that are ready at a time. */
  batches(): AsyncIterable<Step[]> {
    return this.#log.batches();
  }

  async #collect(raw: RawTurn, tenant: Tenant): Promise<TurnEndStep> {
    const last = await this.#log.last;
    // After steps that overflowed core's buffer, the turn has an end all the same.
    const end: TurnEndStep =
      last?.type === 'turn_end'
        ? last
        : {
            turn: last?.turn ?? 0,
            index: (last?.index ?? 0) + 1,
            type: 'turn_end',
            ...(await endOf(raw, tenant)),
          };
    // `#cancel` refers to the whole conversation, which a finished turn should not keep alive.
    this.#cancel = undefined;
    tenant.attempt(() => raw.free());
    return end;
  }
}

async function outputOf({ output, text }: TurnEndStep, answer: Parser): Promise<unknown> {
  try {
    return answer.take(JSON.stringify(output ?? null));
  } catch {
    // The message is a repeat, and its first sender has taken the parsed answer.
    return answer.parse(text).then(answer.take, () => output);
  }
}

async function endOf(raw: RawTurn, tenant: Tenant): Promise<TurnEnd> {
  try {
    return JSON.parse(await tenant.run(() => raw.result()));
  } catch (failure) {
    return new Progress().end(failure as TurnkeepError);
  }
}

/** The line breaks that are missing for a blank line between two texts. */
function paragraphBreak(before: string, after: string): string {
  const isEnough = (breaks: string) =>
    (before.slice(-2) + (breaks + after).slice(0, 2)).includes('\n\n');
  return ['', '\n'].find(isEnough) ?? '\n\n';
}

/** @internal Picks the pieces of the answer out of a turn's steps. */
export function textReader(): (step: Step) => string | undefined {
  let [earlier, last, isNewReply, hasAnswered] = ['', '\n\n', false, false];
  return (step) => {
    if (step.type === 'turn_end' && step.status !== 'done' && step.status !== 'waiting') {
      const { kind = 'cancelled', message = 'the turn was cancelled', ...http } = step.error ?? {};
      throw Object.assign(new TurnkeepError(kind, message), http);
    }
    if (step.type === 'retry' && step.withdrawn && hasAnswered) {
      throw new TurnkeepError(
        'bad_reply',
        "the answer broke off and starts again, so the text so far is void; the turn's result has the whole answer",
      );
    }
    if (step.type === 'tool_call') [isNewReply, hasAnswered] = [true, false];
    if (step.type !== 'text') return undefined;
    let { text } = step;
    hasAnswered ||= text.trim() !== '';
    if (isNewReply) text = paragraphBreak(earlier + last, text) + text;
    isNewReply = false;
    if (text) {
      earlier = last;
      last = text;
    }
    return text;
  };
}
