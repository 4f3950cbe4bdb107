// A throw-away home and project for one agent, and the real `turnkeep` program in them.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { networkInterfaces, tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { startModel } from './model.mjs';

const { TURNKEEP_PROGRAM, TURNKEEP_PEERS } = process.env;
const MODULES = join(import.meta.dirname, 'node_modules');
const PATH = [
  // opencode's launcher is put in place by an install script, which we do not run.
  join(MODULES, `opencode-${process.platform}-${process.arch}/bin`),
  join(MODULES, '.bin'),
  join(TURNKEEP_PEERS, 'node_modules/.bin'),
  process.env.PATH,
].join(delimiter);

export async function startWorld(name, agent) {
  assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'these run only where there is nothing but loopback');
  const model = await startModel();
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'turnkeep-')));
  const [home, project] = [join(root, 'home'), join(root, 'project')];
  const path = (file) => join(project, file);
  const write = (file, content) => {
    fs.mkdirSync(dirname(file), { recursive: true });
    fs.writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
  };
  fs.mkdirSync(home);
  for (const [file, content] of Object.entries(agent.files(model.url))) write(join(home, file), content);
  write(path('package.json'), { scripts: { test: 'touch tested && echo all $((6 * 7)) passed' } });
  write(path('src/old.txt'), 'old\n');
  fs.symlinkSync('..', path('src/up'));
  execFileSync('git', ['init', '--quiet', project]);
  const env = { PATH, HOME: home, TURNKEEP_HOME: join(root, 'turnkeep'), npm_config_update_notifier: 'false', ...agent.env(model.url) };
  env.SHOP_DATABASE = 'postgres://app:open-sesame@db/shop';

  /** Sends each of `lines` as a turn. With `stopAt`, Ctrl-C is pressed once that has been printed. */
  async function chat({ flags = [], rules, stopAt }, ...lines) {
    const args = ['chat', '--json', '--agent', name, '--session', 's', ...flags];
    if (rules) {
      write(join(root, 'rules.toml'), rules);
      args.push('--config', join(root, 'rules.toml'));
    }
    const child = spawn(TURNKEEP_PROGRAM, args, { env, cwd: project, timeout: 180_000 });
    child.stdin.end(lines.join('\n'));
    let stdout = '';
    child.stdout.on('data', (piece) => {
      stdout += piece;
      if (stopAt && stdout.includes(stopAt) && !child.killed) child.kill('SIGINT');
    });
    const [stderr, [status]] = await Promise.all([text(child.stderr), once(child, 'close')]);
    const steps = stdout.split('\n').filter(Boolean).map((line) => JSON.parse(line));
    return { status, stderr, ends: steps.filter((step) => step.type === 'turn_end') };
  }

  return {
    model,
    path,
    chat,
    has: (file) => fs.existsSync(path(file)),
    show: (...flags) => execFileSync(TURNKEEP_PROGRAM, ['sessions', 'show', 's', ...flags], { env, encoding: 'utf8' }),
    close() {
      model.close();
      fs.rmSync(root, { recursive: true, force: true });
    },
  };
}
