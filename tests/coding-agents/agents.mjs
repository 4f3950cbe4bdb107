// For each real agent: the settings that point it at the scripted model and keep it offline, and
// how a model calls its tools. No setting here changes when an agent asks for permission.

const on = (...names) => Object.fromEntries(names.map((name) => [name, '1']));
const patch = (body) => ({ name: 'apply_patch', input: `*** Begin Patch\n${body}\n*** End Patch\n` });

const QUIET = {
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
};

export const AGENTS = {
  claude: {
    env: (url) => ({
      ANTHROPIC_API_KEY: 'dummy',
      ANTHROPIC_BASE_URL: url,
      ...on('CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC', 'CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL'),
      ...on('DISABLE_TELEMETRY', 'DISABLE_ERROR_REPORTING', 'DISABLE_AUTOUPDATER'),
    }),
    files: () => ({}),
    goesOnAfterRefusal: true,
    write: (file_path) => ({ name: 'Write', input: { file_path, content: 'new\n' } }),
    run: (command) => ({ name: 'Bash', input: { command } }),
  },

  codex: {
    env: () => ({ OPENAI_API_KEY: 'dummy', NO_BROWSER: '1' }),
    files: (url) => ({
      '.codex/config.toml': `
        model = "gpt-5.5"
        model_provider = "scripted"
        check_for_update_on_startup = false
        model_providers.scripted = { name = "scripted", base_url = "${url}/v1", wire_api = "responses", env_key = "OPENAI_API_KEY" }
        analytics.enabled = false
        feedback.enabled = false
        otel.metrics_exporter = "none"
        features = { plugins = false, remote_plugin = false, apps = false }`,
    }),
    write: (path) => patch(`*** Add File: ${path}\n+new`),
    patches: [
      patch('*** Update File: src/old.txt\n*** Move to: x\n@@\n-old\n+new'),
      patch('*** Add File: src/b.txt\n+new\n*** Add File: x\n+new'),
    ],
    // Without this it runs the command unasked, in a sandbox that can only read.
    run: (cmd) => ({ name: 'exec_command', input: { cmd, sandbox_permissions: 'require_escalated', justification: 'It writes' } }),
  },

  gemini: {
    goesOnAfterRefusal: true,
    env: (url) => ({
      GEMINI_API_KEY: 'dummy',
      GOOGLE_GEMINI_BASE_URL: url,
      GEMINI_MODEL: 'gemini-2.5-flash',
      GEMINI_CLI_NO_RELAUNCH: 'true',
      GEMINI_FORCE_FILE_STORAGE: 'true',
      NO_BROWSER: 'true',
      METADATA_SERVER_DETECTION: 'none',
    }),
    files: () => ({
      '.gemini/settings.json': { ...QUIET, tools: { useRipgrep: false }, security: { auth: { selectedType: 'gemini-api-key' } } },
    }),
    write: (file_path) => ({ name: 'write_file', input: { file_path, content: 'new\n' } }),
    run: (command) => ({ name: 'run_shell_command', input: { command } }),
  },

  opencode: {
    env: () => ({
      npm_config_offline: 'true',
      ...on('OPENCODE_PURE', 'OPENCODE_DISABLE_AUTOUPDATE', 'OPENCODE_DISABLE_MODELS_FETCH'),
      ...on('OPENCODE_DISABLE_DEFAULT_PLUGINS', 'OPENCODE_DISABLE_LSP_DOWNLOAD'),
    }),
    files: (url) => ({
      '.config/opencode/opencode.json': {
        autoupdate: false,
        share: 'disabled',
        model: 'scripted/m',
        small_model: 'scripted/m',
        enabled_providers: ['scripted'],
        provider: {
          scripted: { npm: '@ai-sdk/openai-compatible', options: { baseURL: `${url}/v1`, apiKey: 'dummy' }, models: { m: {} } },
        },
      },
    }),
    write: (filePath) => ({ name: 'write', input: { filePath, content: 'new\n' } }),
    run: (command) => ({ name: 'bash', input: { command, description: 'Runs it' } }),
  },

  qwen: {
    env: (url) => ({
      OPENAI_API_KEY: 'dummy',
      OPENAI_BASE_URL: `${url}/v1`,
      OPENAI_MODEL: 'm',
      QWEN_CODE_DISABLE_PRECONNECT: '1',
      QWEN_CODE_NO_RELAUNCH: 'true',
      METADATA_SERVER_DETECTION: 'none',
    }),
    files: () => ({ '.qwen/settings.json': { ...QUIET, security: { auth: { selectedType: 'openai' } } } }),
    write: (file_path) => ({ name: 'write_file', input: { file_path, content: 'new\n' } }),
    run: (command) => ({ name: 'run_shell_command', input: { command, is_background: false } }),
  },
};
