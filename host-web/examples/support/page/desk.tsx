// The page on which staff answer.

import { useCallback, useEffect, useState } from 'react';
import type { ListedQuestion } from 'turnkeep/server';

export function Desk({ token }: { token: string }) {
  const [questions, setQuestions] = useState<ListedQuestion[]>();
  const [problem, setProblem] = useState('');
  const [answered, setAnswered] = useState<Record<string, string>>({});

  const request = useCallback(
    async (verdict?: object) => {
      const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
      const init = verdict && { method: 'POST', body: JSON.stringify(verdict) };
      const response = await fetch('/api/staff', { headers, ...init });
      if (!response.ok) throw new Error(await response.text());
      return response;
    },
    [token],
  );

  const refresh = useCallback(async () => {
    try {
      setQuestions(await (await request()).json());
      setProblem('');
    } catch (error) {
      setProblem(`${(error as Error).message}. Open the link that the server printed.`);
    }
  }, [request]);
  // The list changes only on request, so that no other question moves under the pointer.
  useEffect(() => void refresh(), [refresh]);

  async function answer({ user, conversationId, id, cursor }: ListedQuestion, approved: boolean) {
    try {
      await request({ user, conversationId, id, approved });
      setAnswered((earlier) => ({ ...earlier, [cursor]: approved ? 'Approved' : 'Declined' }));
    } catch (error) {
      setProblem((error as Error).message);
    }
  }

  return (
    <main>
      <header>
        <h1>Waiting for staff</h1>
        <button type="button" onClick={refresh}>
          Refresh
        </button>
      </header>
      <div className="desk">
        {problem && <p role="alert">{problem}</p>}
        {questions?.length === 0 && <p className="empty">Nothing is waiting.</p>}
        {questions?.map((question) => (
          <section key={question.cursor} className="card">
            <strong>{question.title}</strong>
            {answered[question.cursor] ??
              [true, false].map((approved) => (
                <button
                  key={String(approved)}
                  type="button"
                  className={approved ? 'primary' : undefined}
                  onClick={() => answer(question, approved)}
                >
                  {approved ? 'Approve' : 'Decline'}
                </button>
              ))}
            <dl>
              <dt>Customer</dt>
              <dd>{question.user}</dd>
              <dt>The model's reason</dt>
              <dd>{Object(question.args).reason}</dd>
              <dt>Said since</dt>
              <dd>{question.since.join('\n') || 'Nothing'}</dd>
            </dl>
          </section>
        ))}
      </div>
    </main>
  );
}
