import { check } from '../check.js';
import type { Answer, DecisionModel, DecisionRequest } from '../judge.js';

/** `true` and `false` are sure answers, and a number is the probability of a yes. */
type Ruling = boolean | number | Answer;

/**
 * A judge for tests. A list gives one ruling for each request, to all of its questions, and fails
 * when it runs out. A function is asked about each question, and is told the user's last message.
 */
export function scriptedJudge(
  script:
    | readonly Ruling[]
    | ((question: { id: string; said: string; instructions: string }) => Ruling),
): DecisionModel & { requests: DecisionRequest[] } {
  if (typeof script !== 'function') check('script', script, 'Array', 'config');
  const requests: DecisionRequest[] = [];
  const judge = (request: DecisionRequest) => {
    const place = requests.push(request) - 1;
    const said = request.lines.findLast(({ speaker }) => speaker === 'caller')?.text ?? '';
    const answers = Object.entries(request.questions).map(([id, { instructions }]) => {
      const ruling =
        typeof script === 'function' ? script({ id, said, instructions }) : script[place];
      if (ruling === undefined) throw new Error('the scripted judge has no ruling left');
      return [id, typeof ruling === 'object' ? ruling : { probability: Number(ruling) }];
    });
    return Object.fromEntries(answers);
  };
  return Object.assign(judge, { requests });
}
