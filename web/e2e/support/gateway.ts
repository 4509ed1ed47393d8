// The real binary, in a folder of its own.

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

const BINARY = resolve(process.env.QWENAUDIO_BIN ?? join(import.meta.dirname, '../../../target/debug/qwenaudio'));
/** Enough to find programs and the voice models, and none of the developer's own settings or keys. */
const INHERITED = /^(PATH|HOME|XDG_CACHE_HOME|HF_\w+|SSL_CERT_\w+|(HTTPS?|NO)_PROXY)$/i;

/** One thing that the scripted agent does. */
export type Step =
  | { say: string }
  /** Asks for permission to run a command, and runs it if allowed. */
  | { run: string }
  /** Waits until the workspace has this file. */
  | { waitFor: string }
  | { fail: string }
  /** Sends an ACP session update. */
  | { update: object }
  /** Asks the user for input, and says the answer as JSON. */
  | { elicit: object };

export class Gateway {
  origin = '';
  output = '';
  readonly #workspace: string;
  #process?: ChildProcess;

  constructor(
    private readonly folder: string,
    private readonly settings: Record<string, string>,
  ) {
    this.#workspace = join(folder, 'workspace');
    mkdirSync(this.#workspace, { recursive: true });
  }

  /** Starts on a free port at first, and on the same one again. */
  async start(): Promise<void> {
    const env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name))),
      PORT: this.origin ? new URL(this.origin).port : '0',
      QWAUDIO_CONFIG_DIR: join(this.folder, 'config'),
      QWEN_AUDIO_EMBEDDED_CHAT: 'off',
      AGENT_PROTOCOL: 'acp',
      ACP_COMMAND: process.execPath,
      ACP_ARGS: JSON.stringify([join(import.meta.dirname, 'agent.js'), this.#workspace]),
      ...this.settings,
    };
    const child = (this.#process = spawn(BINARY, ['--workspace', this.#workspace], { env, cwd: this.folder }));
    this.output = '';
    this.origin = await new Promise((resolve, reject) => {
      const read = (data: Buffer) => {
        this.output += data.toString();
        const origin = /(http:\/\/127\.0\.0\.1:\d+)\D/.exec(this.output)?.[1];
        if (origin) resolve(origin);
      };
      child.stdout.on('data', read);
      child.stderr.on('data', read);
      child.on('error', reject).on('exit', () => reject(new Error(`The gateway exited: ${this.output}`)));
    });
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    this.setFrozen(false);
    if (this.#process?.kill(signal)) await once(this.#process, 'exit');
  }

  /** A frozen gateway keeps its sockets open and answers nothing. */
  setFrozen(frozen: boolean): void {
    this.#process?.kill(frozen ? 'SIGSTOP' : 'SIGCONT');
  }

  /** The path of a file in the configuration folder. */
  configFile(name: string): string {
    return join(this.folder, 'config', name);
  }

  /** What the agent does with its next tasks. */
  script(...steps: Step[]): void {
    this.write('script.json', JSON.stringify(steps));
  }

  write(file: string, content = ''): void {
    writeFileSync(join(this.#workspace, file), content);
  }

  /** A file of the workspace, or `undefined` if there is none. */
  read(file: string): string | undefined {
    const path = join(this.#workspace, file);
    return existsSync(path) ? readFileSync(path, 'utf8') : undefined;
  }
}
