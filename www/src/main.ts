import type { Chat, ErrorInfo } from 'turnkeep';
import { conversationId, goToNewConversation } from './address.js';
import { advice, sentence } from './advice.js';
import { drawComposer, listenToComposer } from './composer.js';
import { type Conversation, openConversation, toProblem } from './conversation.js';
import { byId } from './dom.js';
import { type Notice, showNotice } from './notice.js';
import { onSettingsSaved, settings, showSettings } from './settings.js';
import { drawTranscript, scrollToEnd } from './transcript.js';

let conversation: Conversation | undefined;
let opening = Promise.resolve();

/** Opens the conversation in the address. One at a time, or this tab would be in its own way. */
function reopen(): void {
  opening = opening.then(open);
}

async function open(): Promise<void> {
  const previous = conversation?.chat;
  conversation = undefined;
  drawComposer('closed');
  const unsaved = await previous?.close().catch(toProblem);

  conversation = await openConversation(conversationId(), settings());
  if (conversation.chat) follow(conversation.chat).catch(report);
  const problem = conversation.chat ? unsaved : conversation.problem;
  showNotice(problem ? explain(problem) : undefined);
  draw();
}

/** Redraws at most once a frame, however fast the steps come. */
async function follow(chat: Chat): Promise<void> {
  let frame = 0;
  for await (const step of chat.subscribeSteps()) {
    if (step.type === 'retry') {
      showNotice({ text: `Trying again in ${Math.ceil(step.delayMs / 1000)} s: ${step.reason}` });
    } else showNotice(undefined);
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  }
}

function draw(): void {
  if (!conversation) return;
  const isBusy = conversation.chat?.isIdle() === false;
  drawTranscript(conversation.chat ? conversation.chat.transcript() : conversation.saved, isBusy);
  drawComposer(!conversation.chat ? 'closed' : isBusy ? 'busy' : 'idle');
}

function send(text: string): boolean {
  try {
    conversation?.chat?.send(text);
  } catch (error) {
    report(error);
    return false;
  }
  draw();
  scrollToEnd();
  return true;
}

function report(error: unknown): void {
  showNotice(explain(toProblem(error)));
}

function explain(problem: ErrorInfo): Notice {
  if (problem.kind === 'in_use') {
    const text = 'This conversation is in use in another tab, so it is read-only here.';
    return {
      text: `${text} Close that tab to go on.`,
      action: { label: 'Try again', run: reopen },
    };
  }
  if (problem.kind === 'auth' && !settings().apiKey) {
    return {
      text: 'Add a Gemini API key to chat.',
      action: { label: 'Add key', run: showSettings },
    };
  }
  const text = [sentence(problem), advice(problem)].join(' ');
  const isSetting = ['auth', 'config', 'model'].includes(problem.kind);
  return { text, action: isSetting ? { label: 'Change', run: showSettings } : undefined };
}

listenToComposer(send, () => conversation?.chat?.cancelTurn());
onSettingsSaved(reopen);
byId('new', HTMLButtonElement).addEventListener('click', goToNewConversation);
addEventListener('hashchange', reopen);
reopen();
