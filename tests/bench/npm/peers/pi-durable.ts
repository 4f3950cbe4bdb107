import { join } from 'node:path';
import { BACKGROUND_CONTEXT as context } from '@earendil-works/chord/context';
import {
  AssistantEntry,
  createRegistry,
  defineExtension,
  defineTool,
  Harness,
} from '@earendil-works/pi-durable';
import { openNodeSqliteStorage } from '@earendil-works/pi-durable/storage/sqlite/node';
import { createModels } from 'pi-ai-of-durable/models';
import { googleProvider } from 'pi-ai-of-durable/providers/google';
import { type Job, type Open, tool } from '../job.ts';

// As in a server, one harness holds all conversations. So the warm-up opens the database.
let harness: Harness | undefined;

export const open: Open = async (job) => {
  harness ??= await openHarness(job);
  const agent = { model: { provider: 'google', modelId: job.model } };
  const conversation = job.id
    ? await harness.createConversation({ ownership: { kind: 'ownerless' }, agent }, context)
    : await harness.root(context, { agent });

  return async (content) => {
    const submission = await conversation.submit({ type: 'input', content }, context);
    const settled = await submission.wait(context);
    if (settled.status !== 'done' || settled.type !== 'input') {
      throw new Error(JSON.stringify(settled));
    }
    const entry = await conversation.commit(
      (tx) => tx.entry(AssistantEntry, settled.answer),
      context,
    );
    const parts = entry?.model?.flatMap((it) => (it.role === 'assistant' ? it.content : [])) ?? [];
    return parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
  };
};

export const close = async () => harness?.close(context);

async function openHarness({ url, store = '' }: Job): Promise<Harness> {
  process.env.GEMINI_API_KEY = 'key';
  const [models, google] = [createModels(), googleProvider()];
  const known = google.getModels().map((model) => ({ ...model, baseUrl: `${url}/v1beta` }));
  models.setProvider({ ...google, getModels: () => known });
  const registry = createRegistry();
  const tools = [defineTool({ ...tool, execute: async () => ({}) })];
  registry.install(defineExtension({ name: 'bench', tools }));
  const storage = await openNodeSqliteStorage(join(store, 'conversations.sqlite'));
  const settings = { compaction: { enabled: false } };
  return Harness.open(storage, { models, registry, settings }, context);
}
