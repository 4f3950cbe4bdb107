import type { DecisionModel } from 'turnkeep';

/** Stands in for the judge: it looks for a few words in the guest's last message. */
export const scriptedJudge: DecisionModel = ({ lines, questions }) => {
  const said = lines.findLast((line) => line.speaker === 'caller')?.text ?? '';
  const answer = { probability: agreement(said) };
  return Object.fromEntries(Object.keys(questions).map((id) => [id, answer]));
};

function agreement(said: string): number {
  if (/\b(maybe|perhaps|guess|not sure)\b/i.test(said)) return 0.55;
  if (/\?|\b(no|not|don.?t|but|wait)\b/i.test(said)) return 0.03;
  return /\b(yes|ok|okay|sure|go ahead|book it)\b/i.test(said) ? 0.98 : 0.04;
}
