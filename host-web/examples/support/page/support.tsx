// The customer's page. Nothing of turnkeep runs in it.

import { useChat } from '@ai-sdk/react';
import {
  isToolUIPart,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  type UIMessage,
} from 'ai';
import { type FormEvent, useEffect, useState } from 'react';
import type { UIMetadata } from 'turnkeep/ui';
import { Call } from './call.js';

type Message = UIMessage<UIMetadata>;

const SUGGESTIONS = ['My kettle leaks', 'My order came a week late'];

export async function load(id: string): Promise<Message[]> {
  const response = await fetch(`/api/chat/${encodeURIComponent(id)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export function Support({ id, stored }: { id: string; stored: Message[] }) {
  const chat = useChat<Message>({
    id,
    messages: stored,
    resume: true,
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
  });
  const { messages, setMessages, status, error } = chat;
  const [text, setText] = useState('');
  const [editing, setEditing] = useState<string>();
  const last = messages.at(-1);
  const isBusy = status === 'submitted' || status === 'streaming';
  // A later message shows a call again if it settles it, or leaves its question open.
  const parts = messages.flatMap((message) => message.parts.filter(isToolUIPart));
  const calls = new Map(parts.map((part) => [part.toolCallId, part]));
  const isAnswering = [...calls.values()].some(({ state }) => state === 'approval-responded');

  // No stream tells of what staff decide, or of an answer that ended while the page was loading.
  const isUnfinished = last && (last.metadata?.status ?? 'running') === 'running';
  const mayChange = isUnfinished || parts.some(({ type }) => type === 'tool-escalate');
  const polls = status === 'ready' && mayChange && !isAnswering;
  useEffect(() => {
    if (!polls) return;
    let isWanted = true;
    const refresh = () => load(id).then((fresh) => isWanted && setMessages(fresh), console.warn);
    const timer = setInterval(refresh, 2_000);
    return () => {
      isWanted = false;
      clearInterval(timer);
    };
  }, [polls, id, setMessages]);

  function send(event: FormEvent) {
    event.preventDefault();
    if (isBusy || !text.trim()) return;
    // An edit erases what follows it, so it says how much this page has.
    const after = messages.findLast(({ metadata }) => metadata)?.metadata?.turn;
    void chat.sendMessage({ text, messageId: editing }, editing ? { body: { after } } : {});
    edit(undefined);
  }

  function edit(message: Message | undefined) {
    setEditing(message?.id);
    setText(message?.parts.find((part) => part.type === 'text')?.text ?? '');
  }

  // The hook's own `stop` only closes the connection, as a reload does.
  function stop() {
    void fetch(`/api/chat/${encodeURIComponent(id)}/stop`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ messageId: last?.id, turn: last?.metadata?.turn }),
    });
  }

  return (
    <main>
      <header>
        <h1>Support</h1>
        <a href="/">New chat</a>
      </header>
      <div className="scroller">
        <div role="log" aria-busy={isBusy}>
          {!last && (
            <section className="empty">
              <h2>How can we help?</h2>
              <p>Your order had a kettle, a teapot and a mug.</p>
              {SUGGESTIONS.map((text) => (
                <button key={text} type="button" onClick={() => chat.sendMessage({ text })}>
                  {text}
                </button>
              ))}
            </section>
          )}
          {messages.map((message) => (
            <article key={message.id} className={message.role}>
              {message.parts.map((part, place) => {
                const key = `${message.id} ${place}`;
                if (part.type === 'text') return <p key={key}>{part.text}</p>;
                if (!isToolUIPart(part) || calls.get(part.toolCallId) !== part) return null;
                const answer = isBusy ? undefined : chat.addToolApprovalResponse;
                return <Call key={part.toolCallId} part={part} answer={answer} />;
              })}
              {message.metadata?.status === 'cancelled' && <small>Stopped</small>}
              {!isBusy && message.role === 'user' && (
                <button type="button" className="quiet" onClick={() => edit(message)}>
                  Edit
                </button>
              )}
              {status === 'ready' && message === last && message.role === 'assistant' && (
                <button type="button" className="quiet" onClick={() => chat.regenerate()}>
                  Regenerate
                </button>
              )}
            </article>
          ))}
          {error && (
            <p role="alert">
              {error.message}
              <button
                type="button"
                onClick={() => (isAnswering ? chat.sendMessage() : chat.regenerate())}
              >
                Try again
              </button>
            </p>
          )}
        </div>
      </div>
      <form onSubmit={send}>
        <input
          aria-label="Message"
          placeholder="Write a message"
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
        {editing && (
          <button type="button" onClick={() => edit(undefined)}>
            Cancel
          </button>
        )}
        {isBusy && (
          <button type="button" onClick={stop}>
            Stop
          </button>
        )}
        {!isBusy && (
          <button type="submit" className="primary">
            {editing ? 'Save' : 'Send'}
          </button>
        )}
      </form>
    </main>
  );
}
