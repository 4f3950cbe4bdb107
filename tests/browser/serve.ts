// Starts the real `turnkeep serve`, with the mock as its API.

import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { binary, root } from '../support/mock.js';
import { test as base } from './fixtures.js';

export const KEY = 'AIza-the-servers-own-key';

/** The Gemini CLI's settings that keep it from calling home. */
const OFFLINE = {
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, maxAttempts: 2 },
  tools: { useRipgrep: false },
  security: { auth: { selectedType: 'gemini-api-key' } },
};

export class Serve {
  /** The working folder of the server and its agents. */
  readonly project: string;
  /** Its whole environment, so that nothing of the developer's own reaches it. */
  readonly env: Record<string, string | undefined>;
  readonly terminals: ChildProcess[] = [];
  #process: ChildProcess | undefined;
  #port = '0';

  constructor(home: string, mockUrl: string) {
    const { TURNKEEP_PEERS, TURNKEEP_PEERS_NODE = process.execPath, PATH } = process.env;
    const peers = TURNKEEP_PEERS ? [join(TURNKEEP_PEERS, 'node_modules/.bin')] : [];
    this.project = join(home, 'project');
    this.env = {
      PATH: [dirname(TURNKEEP_PEERS_NODE), ...peers, PATH].join(delimiter),
      HOME: home,
      TURNKEEP_HOME: home,
      GEMINI_API_KEY: KEY,
      GOOGLE_GEMINI_BASE_URL: mockUrl,
      GEMINI_CLI_TRUST_WORKSPACE: 'true',
      GEMINI_CLI_NO_RELAUNCH: 'true',
      GEMINI_FORCE_FILE_STORAGE: 'true',
      NO_BROWSER: 'true',
      METADATA_SERVER_DETECTION: 'none',
    };
  }

  /** Gives the link that it prints. A second start takes the port of the first. */
  start(...args: string[]): Promise<string> {
    return this.startProgram('turnkeep', 'serve', ...args);
  }

  /** The same, for any program that takes the flags of `turnkeep serve`. */
  async startProgram(program: string, ...args: string[]): Promise<string> {
    const all = [...args, '--port', this.#port, '--page', join(root, 'www/dist')];
    const server = spawn(binary(program), all, { cwd: this.project, env: this.env });
    this.#process = server;
    let stderr = '';
    server.stderr.on('data', (text) => (stderr += text));
    for await (const link of createInterface(server.stdout)) {
      this.#port = new URL(link).port;
      return link;
    }
    throw new Error(`turnkeep serve printed no link: ${stderr}`);
  }

  /** Presses Ctrl-C, and gives the exit status. */
  async stop(signal: NodeJS.Signals = 'SIGINT'): Promise<number | null | undefined> {
    if (this.#process?.kill(signal)) await once(this.#process, 'exit');
    return this.#process?.exitCode;
  }

  /** Pastes a command into a shell in another folder. It ends with its input, or with the test. */
  terminal(command: string) {
    const PATH = [dirname(binary('turnkeep')), this.env.PATH].join(delimiter);
    const shell = spawn('sh', ['-c', command], { cwd: this.env.HOME, env: { ...this.env, PATH } });
    this.terminals.push(shell);
    return shell;
  }

  /** Runs another command of the program, and gives its output. */
  turnkeep(...args: string[]): string {
    const options = { cwd: this.project, env: this.env, input: '', encoding: 'utf8' } as const;
    return execFileSync(binary('turnkeep'), args, options);
  }
}

export const test = base.extend<{ serve: Serve }>({
  async serve({ mock }, use) {
    const home = await realpath(await mkdtemp(join(tmpdir(), 'turnkeep-serve-')));
    const serve = new Serve(home, mock.url);
    await mkdir(serve.project);
    await mkdir(join(home, '.gemini'));
    await writeFile(join(home, '.gemini/settings.json'), JSON.stringify(OFFLINE));
    await mock.configure({ requiredKey: KEY });
    await use(serve);
    for (const terminal of serve.terminals) terminal.stdin?.end();
    await serve.stop();
    await rm(home, { recursive: true, force: true, maxRetries: 5 });
  },
});
