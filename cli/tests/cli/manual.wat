;; The commands of docs/cli.md and of --help work.
;; RUN: mkdir lib; cp app.wasm lib/side.so
;; RUN: sed -n '/^```sh$/,/^```$/p' "$DOCS/cli.md" | grep -v '^```' > commands; bash -e commands > printed
;; RUN: sed -n '/^```text$/,/^```$/p' "$DOCS/cli.md" | grep -v '^```' | diff - printed
;; RUN: wasm-suspend --help | grep '^    wasm-suspend' | bash -e
;; The page names every flag.
;; RUN: wasm-suspend -h | grep -oE '^  (-., |    )--[a-z-]+' | cut -c7- | while read -r flag; do grep -qe "$flag[\` ]" "$DOCS/cli.md" || echo "$flag is missing"; done
;; RUN: wasm-suspend --version
;; RUN: wasm-suspend --completions bash > script; source ./script; complete -p wasm-suspend | grep -o 'wasm-suspend$'
