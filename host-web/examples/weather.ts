// GEMINI_API_KEY=… npx tsx host-web/examples/weather.ts

import { openChat } from 'turnkeep';
import { z } from 'zod';

const chat = await openChat({
  apiKey: process.env.GEMINI_API_KEY,
  baseUrl: process.env.GOOGLE_GEMINI_BASE_URL,
  tools: {
    weather: {
      description: 'The weather in a city',
      parameters: z.object({ city: z.string() }),
      run: ({ city }) => `Sunny in ${city}`,
    },
  },
});

for await (const piece of chat.send('Do I need an umbrella in Lisbon?').text) {
  process.stdout.write(piece);
}
