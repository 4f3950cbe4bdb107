# shellcheck shell=bash
# Sourced by scripts/build and scripts/run: the steps from Rust to the npm package's JavaScript.

generated=host-web/ts/generated

# Compiles the binding in the profile $1, and sets `wasm` to the file. Other arguments go to cargo.
compile_wasm() {
  wasm_cargo build --locked --package turnkeep-web --target $wasm_target --profile "$@"
  wasm=$wasm_builds/$wasm_target/$1/turnkeep_web.wasm
}

# Has the program $1, which is host-web/build, write `binding_bg.wasm` and its glue for the wasm $2.
bind_wasm() {
  "$1" "$2" $generated
  # The glue serves one instance, and a trap calls for another. So it becomes a function.
  {
    echo 'export function link(globals) { const { host, FinalizationRegistry, Request, Response, fetch } = globals;'
    esbuild $generated/binding.js --format=iife --global-name=binding --minify --log-level=warning
    echo 'return binding; }'
  } >$generated/link.js
  echo "export function link(globals: object): typeof import('./binding.js');" \
    >$generated/link.d.ts
}

# Writes the package's JavaScript into the folder $1, with the full wasm $2 and the small one $3.
bundle_package() {
  # One small file loads much sooner than forty. Names and short lines are kept for stack traces.
  # The wasm stays where `index.ts` looks for it.
  esbuild host-web/ts/{index,edge,node,server,postgres,ui,otel,mcp,testing}.ts \
    --bundle --splitting --format=esm --target=es2022 \
    --minify-whitespace --minify-syntax --line-limit=120 \
    --inject:host-web/ts/together.ts --ignore-annotations \
    --external:'node:*' --external:@opentelemetry/api --external:./index.js \
    --outdir="$1" --log-level=warning
  mkdir -p "$1/generated"
  cp "$2" "$1/generated/binding_bg.wasm"
  cp "$3" "$1/generated/gemini.wasm"
}
