import { Agent, type AgentMessage } from '@earendil-works/pi-agent-core';
import { createModels } from '@earendil-works/pi-ai/models';
import { googleProvider } from '@earendil-works/pi-ai/providers/google';
import { messages, type Open, tool } from '../job.ts';

const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
const usage = { ...none, totalTokens: 0, cost: { ...none, total: 0 } };

export const open: Open = async (job, history) => {
  const models = createModels();
  models.setProvider(googleProvider());
  const model = models.getModel('google', job.model);
  if (!model) throw new Error(`pi does not know ${job.model}`);

  const agent = new Agent({
    initialState: {
      model: { ...model, baseUrl: `${job.url}/v1beta` },
      tools: [
        {
          ...tool,
          label: tool.name,
          execute: async () => ({ content: [{ type: 'text', text: 'Booked' }], details: {} }),
        },
      ],
      messages: messages<AgentMessage>(
        history,
        (content) => ({ role: 'user', content, timestamp: 0 }),
        (text) => ({
          role: 'assistant',
          content: [{ type: 'text', text }],
          api: model.api,
          provider: model.provider,
          model: model.id,
          usage,
          stopReason: 'stop',
          timestamp: 0,
        }),
      ),
    },
    streamFn: models.streamSimple.bind(models),
    getApiKey: () => 'key',
  });

  let text = '';
  agent.subscribe((event) => {
    if (event.type === 'message_update' && event.assistantMessageEvent.type === 'text_delta') {
      text += event.assistantMessageEvent.delta;
    }
  });
  return async (prompt) => {
    text = '';
    await agent.prompt(prompt);
    if (agent.state.errorMessage) throw new Error(agent.state.errorMessage);
    return text;
  };
};
