import { TurnkeepError } from '../error.js';
import { loadInPieces } from '../stores/pieces.js';
import type { Store } from '../stores/store.js';
import { fenced, type Hold, type Hub } from './hub.js';
import { pause } from './waiting.js';

const RETRY_MS = 250;

/** @internal The hub as the store of one holder's chat. A failed read or write stops the holder. */
export function heldStore(
  hub: Hub,
  hold: Hold,
  holder: { isLost: boolean; lose(cause: unknown): void },
): Store {
  const { key } = hold;
  let [listing, listed]: (string | undefined)[] = [];

  async function guarded<T>(call: () => Promise<T>): Promise<T> {
    if (holder.isLost) throw fenced(key);
    return call().catch((error) => {
      holder.lose(error);
      throw error;
    });
  }
  const write =
    (appends: boolean) => (_: string, expected: string | undefined, bytes: Uint8Array) => {
      const news = appends && listing === listed ? undefined : listing;
      listed = listing;
      return guarded(() => hub.write(hold, { expected, appends, bytes, listing: news }));
    };
  async function unsupported(): Promise<never> {
    throw new TurnkeepError('unsupported', "a server's chat can reach only its own conversation");
  }
  const load = () => guarded(() => hub.read(key));
  const { readInPieces } = hub;

  return {
    lease: async (id) => (id === key ? { release: async () => {} } : unsupported()),
    load: readInPieces ? loadInPieces(() => guarded(() => readInPieces(key)), load) : load,
    append: write(true),
    replace: write(false),
    delete: unsupported,
    list: unsupported,
    shared: {
      listAs(_, latest) {
        listing = latest;
      },
      // Core asks once a tool's start is stored. Giving up then would leave the call `unknown`
      // although it never ran, so this tries until the lease is lost.
      async posts(_, after) {
        while (!holder.isLost) {
          const posts = await hub.posts(key, after).catch(() => pause(RETRY_MS));
          if (posts) return posts;
        }
        throw fenced(key);
      },
    },
  };
}
